package dev.freshet.jobs.refresh;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.commit.CannotContinue;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.session.Session;
import dev.freshet.planner.statement.Statement;
import java.io.IOException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.types.Row;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RefreshTest {
  private static final String SUMS = "SELECT k, SUM(v) AS s FROM t GROUP BY k";

  @AutoClose private final Lake lake = new Lake();

  private void create(String clauses, String mode, String query) {
    lake.sql(
        "CREATE MATERIALIZED VIEW v "
            + clauses
            + " PROPERTIES (\"refresh_mode\" = \""
            + mode
            + "\") AS "
            + query);
  }

  private Row refresh(String clauses) {
    return lake.sql("REFRESH MATERIALIZED VIEW v " + clauses).get(0);
  }

  private static LocalDate day(int month, int day) {
    return LocalDate.of(2024, month, day);
  }

  @ParameterizedTest
  @EnumSource
  void eachModeFollowsAppendsDeletesAndUpdates(RefreshMode mode) {
    String query =
        "SELECT t1.dt, t1.col1, t2.col1 AS tag, SUM(t1.v) AS total, MIN(t1.v) AS low FROM t1 JOIN t2 ON t1.dt = t2.dt GROUP BY t1.dt, t1.col1, t2.col1";
    TableWriter t1 =
        lake.create("t1", "(dt DATE, col1 INT, v INT) PARTITIONED BY (dt)")
            .append(row(day(1, 1), 1, 5), row(day(1, 1), 1, 7), row(day(1, 2), 2, 9));
    TableWriter t2 =
        lake.create("t2", "(dt DATE, col1 STRING) PARTITIONED BY (dt)")
            .append(row(day(1, 1), "a"), row(day(1, 2), "b"));
    create("PARTITION BY dt REFRESH DEFERRED MANUAL", mode.name(), query);
    assertThat(lake.snapshots("v")).isEmpty();
    assertThat(refresh("").getField(1)).isEqualTo("first build");
    List<Runnable> changes =
        List.of(
            () -> t1.append(row(day(1, 2), 2, 1)),
            () -> t1.update(TableWriter.Deletion.POSITION, row -> row.get(2).equals(5), List.of()),
            () ->
                t2.update(
                    TableWriter.Deletion.COPY_ON_WRITE,
                    row -> row.get(1).equals("b"),
                    List.of(row(day(1, 2), "c"))));
    for (Runnable change : changes) {
      change.run();
      assertThat(lake.status("v").getField(2)).isEqualTo("STALE");
      Row result = refresh("");
      assertThat(result.getField(0))
          .isEqualTo(mode == RefreshMode.AUTO ? "INCREMENTAL" : mode.name());
      long rows = mode == RefreshMode.FULL ? 2 : 1;
      assertThat(List.of(result.getField(3), result.getField(4)))
          .as("rows added and removed")
          .containsExactly(rows, rows);
      Oracle.assertCurrent(lake, "v", query);
    }
    int jobs = lake.sql("SHOW JOBS").size();
    assertThat(refresh("").getField(0)).isEqualTo("SKIPPED");
    assertThat(lake.sql("SHOW JOBS")).hasSize(jobs);
    assertThat(lake.snapshots("v")).hasSize(4);
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
    assertThat(lake.sql("SHOW TABLES")).hasSize(3);
    lake.sql("DROP MATERIALIZED VIEW v");
    assertThat(Lake.CATALOG.listNamespaces(Namespace.of(lake.database))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"256 mb,0", "1 kb,0", "0,2"})
  void aStepIsAJobOnlyIfItHasNoMemory(String memory, int jobs) {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, SUMS);
    lake.sql("SET 'freshet.in-process-memory' = '" + memory + "'");
    t.appendAll(IntStream.range(0, 1000).mapToObj(i -> row(1, 1)).toList());
    long before = refreshJobs();
    assertThat(Kind.INCREMENTAL.catchUp(lake)).containsExactlyInAnyOrder(row(1, 1010), row(2, 20));
    assertThat(refreshJobs() - before).isEqualTo(jobs);
  }

  private long refreshJobs() {
    return lake.sql("SHOW JOBS").stream()
        .filter(job -> job.toString().contains(lake.database + ".v"))
        .count();
  }

  @Test
  void keysFoundInOneTablePruneTheNext() {
    TableWriter t = lake.createT(2);
    TableWriter u = lake.create("u", "(k INT, target INT)");
    TableWriter w = lake.create("w", "(id INT, x INT)");
    for (int k = 1; k <= 5; k++) {
      u.append(row(k, 10 * k));
      w.appendAll(Collections.nCopies(10, row(10 * k, k)));
    }
    String query = "SELECT v, x FROM t JOIN u ON t.k = u.k JOIN w ON u.target = w.id";
    Kind.INCREMENTAL.create(lake, query);
    t.append(row(4, 1));
    assertThat(refresh("").getField(2)).as("rows read").isEqualTo(12L);
    Oracle.assertCurrent(lake, "v", query);
  }

  @ParameterizedTest
  @EnumSource(names = {"INCREMENTAL", "AUTO"})
  void onlyChangedPathsArePlannedAndChangedKeysPruneTheOtherSide(Kind kind) {
    TableWriter t = lake.createT(2);
    TableWriter u = lake.create("u", "(k BIGINT, w INT)");
    LongStream.rangeClosed(1, 5).forEach(k -> u.appendAll(Collections.nCopies(10, row(k, 0))));
    kind.create(lake, "SELECT t.k, v, w FROM t JOIN u ON t.k = u.k");
    t.append(row(4, 1));
    assertThat(lake.text("EXPLAIN REFRESH MATERIALIZED VIEW v"))
        .contains("Mode: INCREMENTAL", ".t, changes, 1 files", ".u, after, 1 files")
        .doesNotContain("before");
    assertThat(refresh("").getField(2)).as("rows read").isEqualTo(11L);
    t.compact();
    assertThat(refresh("").getField(2)).as("rows read").isEqualTo(0L);
    Oracle.assertCurrent(lake, "v", "SELECT t.k, v, w FROM t JOIN u ON t.k = u.k");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "PCT | d | d | 3",
        "PCT | month(d) | d | 3",
        "PCT | year(d) | d | 4",
        "PCT | d | FLOOR(d TO MONTH) | 3",
        "PCT | d | YEAR(d) | 4",
        "PCT | d | MONTH(d) | 5",
        "INCREMENTAL | d | d | -1"
      })
  void aLateRowAfterThePartitioningChanged(
      String mode, String partitioning, String column, long rowsRead) {
    TableWriter t = lake.create("t", "(d DATE, v INT)");
    t.table().updateSpec().addField(Expressions.month("d")).commit();
    t.append(
        row(day(1, 5), 1), row(day(1, 20), 2), row(day(2, 1), 4), row(LocalDate.of(2023, 1, 5), 8));
    t.table()
        .updateSpec()
        .removeField(Expressions.month("d"))
        .addField(Expressions.day("d"))
        .commit();
    String query = "SELECT %s AS d, SUM(v) AS s FROM t GROUP BY %1$s";
    create("PARTITION BY (" + partitioning + ") REFRESH MANUAL", mode, query.formatted(column));
    String duckdb =
        query.formatted(
            column.replace("FLOOR(d TO MONTH)", "CAST(date_trunc('month', d) AS DATE)"));
    t.append(row(day(1, 5), 16));
    Row result = refresh("");
    Oracle.assertCurrent(lake, "v", duckdb);
    if (rowsRead >= 0) {
      assertThat(result.getField(2)).as("rows read").isEqualTo(rowsRead);
    }
    t.append(row(null, 32))
        .update(TableWriter.Deletion.POSITION, row -> row.get(1).equals(2), List.of());
    refresh("");
    Oracle.assertCurrent(lake, "v", duckdb);
  }

  @ParameterizedTest
  @CsvSource({
    "CAST(ts AS DATE), CAST(ts AS DATE)",
    "FLOOR(ts TO MONTH), 'CAST(date_trunc(''month'', ts) AS TIMESTAMP)'"
  })
  void aPartitionBefore1970IsComputedAgainAlone(String column, String inDuckDb) {
    TableWriter t = lake.create("t", "(ts TIMESTAMP(6), v INT)");
    t.table().updateSpec().addField(Expressions.day("ts")).commit();
    LocalDateTime early = LocalDateTime.of(1965, 3, 31, 10, 0);
    t.append(row(early, 1), row(early.plusDays(1), 2));
    String query = "SELECT %s AS d, SUM(v) AS s FROM t GROUP BY %1$s";
    create("PARTITION BY d REFRESH MANUAL", "PCT", query.formatted(column));
    t.append(row(early.plusHours(1), 4));
    assertThat(refresh("").getField(2)).as("rows read").isEqualTo(2L);
    Oracle.assertCurrent(lake, "v", query.formatted(inDuckDb));
  }

  @Test
  void aRangeClaimsNoPositionAndIsComputedAgain() {
    TableWriter t =
        lake.create("t", "(k INT, v INT) PARTITIONED BY (k)").append(row(1, 10), row(2, 20));
    long first = t.table().currentSnapshot().snapshotId();
    create("PARTITION BY k REFRESH MANUAL", "pct", SUMS);
    t.append(row(1, 1), row(2, 2));
    refresh("PARTITION START ('1') END ('2')");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, 11), row(2, 20));
    assertThat(lake.load("v").currentSnapshot().summary())
        .containsKey("freshet.partial")
        .doesNotContainKey("freshet.source-states");
    assertThatThrownBy(() -> refresh("PARTITION START ('x') END ('2')"))
        .hasMessageContaining("values of partition column k");
    t.table().manageSnapshots().rollbackTo(first).commit();
    assertThat(refresh("").getField(2)).as("rows read").isEqualTo(1L);
    Oracle.assertCurrent(lake, "v", SUMS);
    assertThat(refresh("").getField(0)).isEqualTo("SKIPPED");
  }

  @Test
  void incrementalNamesTheCureAndForceAppliesIt() {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, SUMS);
    t.append(row(1, 1)).append(row(3, 1)).expireAllButCurrent();
    assertThatThrownBy(() -> refresh("")).hasMessageContainingAll(".t has expired", "FORCE");
    assertThat(lake.status("v").toString()).contains("FAILED", "has expired");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, 10), row(2, 20));
    assertThat(refresh("FORCE").getField(0)).isEqualTo("FULL");
    assertThat(lake.status("v").getField(2)).isEqualTo("FRESH");

    lake.writer("v")
        .update(TableWriter.Deletion.POSITION, row(2, 20)::equals, List.of(row(7, 7), row(7, 7)));
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(1L, 2L));
    assertThatThrownBy(() -> refresh("")).hasMessageContainingAll("another writer", "FORCE");
    refresh("FORCE");
    t.append(row(3, 1));
    assertThat(refresh("").getField(0)).isEqualTo("INCREMENTAL");
    Oracle.assertCurrent(lake, "v", SUMS);
  }

  @Test
  void aRefreshThatDiesAfterItsCompanionCountsNothingTwice() {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, "SELECT k, 100 / SUM(v) AS x FROM t GROUP BY k");
    t.append(row(1, -10), row(2, 5));
    assertThatThrownBy(() -> refresh("")).hasMessageContaining("by zero");
    assertThat(lake.snapshots("v")).hasSize(1);
    t.append(row(1, 50));
    assertThat(Kind.INCREMENTAL.catchUp(lake)).containsExactlyInAnyOrder(row(1, 2), row(2, 4));
  }

  @Test
  void ofTwoRefreshesAtOnceOneCommits() throws IOException {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, SUMS);
    t.append(row(1, 5));
    // As another process would: it has decided, and knows nothing of this one's lock.
    Statement.RefreshView statement = new Statement.RefreshView(List.of("v"), null, false, true);
    Session session = lake.session();
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Attempt other =
          new Attempt(RefreshedView.of(session, session.view(List.of("v"))), catalogs, statement);
      Decision decided = new ModeChoice(other).decide();
      refresh("WITH ASYNC MODE");
      refresh("");
      assertThatThrownBy(() -> new Refresh(other, decided, 0).run())
          .isInstanceOf(CannotContinue.class);
    }
    assertThat(lake.snapshots("v")).hasSize(2);
    t.append(row(1, 1));
    assertThat(Kind.INCREMENTAL.catchUp(lake)).containsExactlyInAnyOrder(row(1, 16), row(2, 20));
  }

  @Test
  void autoGoesByTheSizeOfTheChange() {
    TableWriter t =
        lake.create("t", "(k INT, v INT) PARTITIONED BY (k)")
            .appendAll(IntStream.range(0, 18_000).mapToObj(i -> row(i % 3, i)).toList());
    String query = "SELECT k, v FROM t WHERE MOD(v, 100) = 0";
    create("PARTITION BY k REFRESH MANUAL", "AUTO", query);
    t.update(TableWriter.Deletion.COPY_ON_WRITE, row(0, 0)::equals, List.of());
    assertThat(refresh("").getField(0)).isEqualTo("PCT");
    t.update(TableWriter.Deletion.COPY_ON_WRITE, row -> (int) row.get(1) < 500, List.of());
    assertThat(refresh("").getField(0)).isEqualTo("FULL");
    t.update(TableWriter.Deletion.POSITION, row(0, 600)::equals, List.of());
    assertThat(refresh("").getField(0)).isEqualTo("INCREMENTAL");
    Oracle.assertEverySnapshot(lake, "v", query);
  }

  @Test
  void whatIncrementalRefusesAutoComputes() {
    TableWriter t = lake.createT(2);
    String query = "SELECT k, CAST(COLLECT(k) AS STRING) AS ks FROM t GROUP BY k";
    assertThatThrownBy(() -> Kind.INCREMENTAL.create(lake, query))
        .hasMessageContainingAll("COLLECT", "AUTO, PCT or FULL");
    assertThatThrownBy(() -> create("REFRESH MANUAL", "FAST", query))
        .hasMessageContaining("[AUTO, INCREMENTAL, PCT, FULL]");
    Kind.AUTO.create(lake, query);
    t.append(row(1, 0));
    assertThat(refresh("").toString()).contains("FULL", "COLLECT");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, "{1=2}"), row(2, "{2=1}"));
    assertThatThrownBy(() -> refresh("PARTITION START ('1') END ('2')"))
        .hasMessageContaining("needs refresh_mode PCT");
  }

  @Test
  void aContinuousViewCanBeCheckedAndNotRefreshed() {
    lake.createT(2);
    Kind.CONTINUOUS.create(lake, SUMS);
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
    assertThatThrownBy(() -> refresh("")).hasMessageContaining("run FLUSH");
  }

  @ParameterizedTest
  @CsvSource({"k, k", "s, s", "d, day(d)"})
  void manyScatteredPartitionsAreComputedAgainAlone(String column, String partitioning) {
    TableWriter t =
        lake.create("many", "(k INT, s STRING, d DATE) PARTITIONED BY (" + column + ")");
    java.util.function.IntFunction<List<Object>> rowOf =
        k -> row(k, (k % 3 == 0 ? "😀" : "ｚ") + k, LocalDate.ofEpochDay(k));
    t.appendAll(IntStream.range(-120, 120).mapToObj(rowOf).toList());
    lake.sql(
        "CREATE MATERIALIZED VIEW v PARTITION BY "
            + partitioning
            + " REFRESH MANUAL PROPERTIES ('refresh_mode' = 'PCT') AS SELECT * FROM many");
    t.appendAll(IntStream.range(-60, 60).mapToObj(k -> rowOf.apply(2 * k)).toList());
    Row result = lake.sql("REFRESH MATERIALIZED VIEW v").get(0);
    assertThat(List.of(result.getField(3), result.getField(4))).containsExactly(240L, 120L);
    Oracle.assertCurrent(lake, "v", "SELECT * FROM many");
  }
}
