package dev.freshet.jobs.select;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.RandomTables;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.shell.Gateway;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.Expressions;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Plain queries on the engine. Expected rows come from DuckDB, or from Flink's own operators. */
class SelectTest {
  @AutoClose private final Lake lake = new Lake();
  private final TableEnvironment session = Lake.SERVER.newSession();

  @BeforeEach
  void useTheDatabase() {
    session.useDatabase(lake.database);
  }

  private static List<Row> rows(TableResult result) {
    return CollectionUtil.iteratorToList(result.collect());
  }

  private static boolean isLocal(TableResult result) {
    return result.getJobClient().orElseThrow() instanceof LocalQuery;
  }

  private TableResult local(String query) {
    TableResult result = session.executeSql(query);
    if (!isLocal(result)) {
      throw new AssertionError(query + "\n" + session.explainSql(query));
    }
    return result;
  }

  @Test
  void eachQueryOfTheViewsGivesDuckDbsRowsWithoutAJob() {
    new RandomTables(lake, 5).change(6);
    for (String written : RandomTables.queries()) {
      // A session types LEAD as NOT NULL if its default is, which the engine refuses.
      String query = written.replace("LEAD(v, 2, -1)", "LEAD(v, 2, k)");
      Oracle.assertRows(List.of(lake.load("t"), lake.load("u")), rows(local(query)), query);
    }
  }

  @Test
  void bothDriversGiveTheOrderNamesAndTypesThatFlinkDoes() {
    new RandomTables(lake, 6).append();
    session.executeSql("CREATE TEMPORARY VIEW named AS SELECT k, v AS amount, s FROM t");
    for (String query :
        List.of(
            "SELECT s, amount + 1, amount + 1, 'x', ARRAY[k], CAST(NULL AS DATE) FROM named ORDER BY k DESC, amount, s",
            "SELECT d, SUM(w * v), AVG(v), CAST(d AS TIMESTAMP(3)) FROM t JOIN u ON t.k = u.k GROUP BY d ORDER BY COUNT(*) DESC, d LIMIT 3 OFFSET 1")) {
      TableResult flink = session.executeSql("SET enable_engine_select = false; " + query);
      assertThat(isLocal(flink)).isFalse();
      List<Row> expected = rows(flink);
      session.executeSql("SET enable_engine_select = true");
      TableResult engine = local(query);
      assertThat(engine.getResolvedSchema()).isEqualTo(flink.getResolvedSchema());
      assertThat(rows(engine)).isNotEmpty().isEqualTo(expected);

      session.executeSql("SET 'freshet.in-process-memory' = '0'");
      assertThat(session.explainSql(query)).contains("instead, as a Flink job");
      assertThat(rows(session.executeSql(query))).isEqualTo(expected);
      session.executeSql("SET 'freshet.in-process-memory' = '256 mb'");
    }
  }

  @Test
  void lanesThatShareOneLargeFileReadEachLiveRowOnce() {
    lake.create("t", "(k INT)");
    lake.sql(
        "SET parallelism.default = 1; INSERT INTO t SELECT n FROM generate_series(1, 500001) AS g (n)");
    assertThat(lake.load("t").currentSnapshot().summary()).containsEntry("total-data-files", "1");
    lake.sql("DELETE FROM t WHERE k IN (1, 249999, 250002, 500000)");
    session.executeSql("SET parallelism.default = 2");
    assertThat(rows(local("SELECT COUNT(k), SUM(CAST(k AS BIGINT)) FROM t")))
        .containsExactly(Row.of(499_997L, 500_001L * 250_001 - 1_000_002));
    assertThat(rows(local("SELECT k FROM t WHERE k BETWEEN 249998 AND 250003 ORDER BY k")))
        .containsExactly(Row.of(249_998), Row.of(250_000), Row.of(250_001), Row.of(250_003));
  }

  @Test
  void flinkKeepsWhatOnlyItUnderstands() {
    long first = lake.createT(2).table().currentSnapshot().snapshotId();
    lake.writer("t").append(row(3, 30));
    session.executeSql(
        "CREATE TEMPORARY TABLE other (k INT) WITH ('connector' = 'datagen', 'number-of-rows' = '1')");
    String earlier = "SELECT SUM(v) FROM t /*+ OPTIONS('snapshot-id' = '" + first + "') */";
    for (String query :
        List.of(
            "SELECT k FROM t WHERE v < (" + earlier + ")",
            "SELECT snapshot_id FROM t$snapshots",
            "SELECT v FROM t JOIN other ON t.k = other.k",
            "SELECT k, RAND() FROM t",
            "SELECT COLLECT(k) FROM t")) {
      assertThat(session.explainSql(query)).as(query).contains("the engine refuses");
    }
    assertThat(rows(session.executeSql(earlier))).containsExactly(Row.of(30));
  }

  public static final class Twice extends ScalarFunction {
    public Integer eval(Integer value) {
      return 2 * value;
    }
  }

  @Test
  void aQuerySeesItsSessionsFunctionsAndTime() {
    lake.createT(2);
    session.createTemporarySystemFunction("twice", Twice.class);
    Instant before = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    Row row = rows(local("SELECT twice(v), NOW() FROM t WHERE k = 1 + 1")).get(0);
    assertThat(row.getField(0)).isEqualTo(40);
    assertThat(row.<Instant>getFieldAs(1)).isBetween(before, Instant.now());
  }

  @Test
  void theTableApiAndTheGatewayUseTheEngineToo() {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, "SELECT k, SUM(v) AS total FROM t GROUP BY k");
    String query = "SELECT SUM(v) AS total FROM t";
    assertThat(session.explainSql(query).split("== Freshet ==", -1)[1])
        .contains("in this process", lake.database + ".v")
        .doesNotContain(lake.database + ".t");

    Table table = session.sqlQuery(query);
    for (int expected : List.of(30, 35)) {
      TableResult result = table.execute();
      assertThat(isLocal(result)).isTrue();
      assertThat(rows(result)).containsExactly(Row.of(expected));
      lake.writer("t").append(row(1, 5));
    }
    assertThat(rows(table.select(Expressions.$("total").plus(1)).execute()))
        .containsExactly(Row.of(41));

    List<String> printed = new ArrayList<>();
    try (Gateway gateway = new Gateway(Lake.SERVER.gateway())) {
      gateway.execute(
          "SELECT k, v * 0.5 FROM " + lake.database + ".t WHERE k = 2",
          result -> {
            result.forEachRemaining(row -> printed.addAll(row.texts()));
            assertThat(Lake.cluster().jobs())
                .noneMatch(job -> job.getJobId().toString().equals(result.jobId().orElseThrow()));
          });
      assertThatThrownBy(
              () ->
                  gateway.execute(
                      "SELECT v / (k - 2) FROM " + lake.database + ".t",
                      result -> result.forEachRemaining(row -> {})))
          .hasMessageContaining("by zero");
    }
    assertThat(printed).containsExactly("2", "10.0");
  }

  @Test
  void aQueryWaitsForItsReaderAndCanBeStopped() throws Exception {
    lake.create("t", "(k INT)").appendAll(IntStream.range(0, 2000).mapToObj(i -> row(i)).toList());
    String endless = "SELECT a.k, b.k, c.k FROM t AS a, t AS b, t AS c";

    TableResult closed = local(endless);
    JobClient client = closed.getJobClient().orElseThrow();
    try (CloseableIterator<Row> rows = closed.collect()) {
      assertThat(rows.next().getArity()).isEqualTo(3);
      assertThat(client.getJobStatus().get()).isEqualTo(JobStatus.RUNNING);
    }
    Polling.until(() -> !Lake.cluster().isRunning(client.getJobID()));

    TableResult cancelled = local(endless);
    JobID id = cancelled.getJobClient().orElseThrow().getJobID();
    assertThat(lake.sql("SHOW JOBS")).anyMatch(job -> id.toHexString().equals(job.getField(0)));
    lake.sql("CANCEL JOB " + id);
    assertThatThrownBy(() -> rows(cancelled)).hasRootCauseMessage("the query was cancelled");

    assertThat(rows(local(endless + " LIMIT 3"))).hasSize(3);
    assertThat(rows(local("SELECT k FROM t LIMIT 0"))).isEmpty();
  }
}
