package dev.freshet.jobs.continuous;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.cluster.Polling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The one job of a continuous group. */
class GroupJobTest {
  private static final String REBUILT = "freshet.rebuilt-because";

  @AutoClose private final Lake lake = new Lake();
  private final TableWriter t = lake.createT(2);
  private final Map<String, String> queries = new LinkedHashMap<>();

  private void member(String name, String properties, String query) {
    lake.sql(
        "CREATE MATERIALIZED VIEW %s PROPERTIES ('group' = 'g', commit_checkpoint_interval = 1 %s) AS %s"
            .formatted(name, properties, query));
    queries.put(name, query);
  }

  private void assertAllCurrent(String... rebuilt) {
    lake.sql("FLUSH");
    queries.forEach((name, query) -> Oracle.assertCurrent(lake, name, query));
    assertThat(
            queries.keySet().stream()
                .filter(name -> lake.load(name).properties().containsKey(REBUILT)))
        .containsExactly(rebuilt);
  }

  private long jobs() {
    return queries.keySet().stream().map(lake::job).distinct().count();
  }

  private void change(int key) {
    t.update(
        TableWriter.Deletion.POSITION,
        old -> old.get(0).equals(key - 2),
        List.of(row(key, key), row(key + 1, null)));
  }

  @Test
  void viewsBringTheirStateIntoTheJobAndTakeItOut() {
    member(
        "a",
        ", parallelism = 1",
        "SELECT v % 2 AS odd, COUNT(*) AS n FROM t WHERE v > 3 GROUP BY v % 2");
    change(3);
    member(
        "b",
        ", parallelism = 3",
        "SELECT x.k, MAX(y.k) AS most FROM t x JOIN t y ON x.k < y.k GROUP BY x.k");
    member("c", "", "SELECT COUNT(*) AS n FROM t");
    change(4);
    assertAllCurrent();
    assertThat(jobs()).isEqualTo(1);

    lake.sql("ALTER MATERIALIZED VIEW b SET ('group' = '')");
    change(5);
    assertAllCurrent();
    assertThat(jobs()).isEqualTo(2);

    lake.sql(
        "ALTER MATERIALIZED VIEW b SET ('group' = 'h'); ALTER MATERIALIZED VIEW c SET ('group' = 'h')");
    lake.sql("ALTER MATERIALIZED VIEW b SUSPEND");
    change(6);
    assertThat(lake.status("c").<String>getFieldAs(5)).contains(".b of its group is suspended");
    lake.sql("ALTER MATERIALIZED VIEW b RESUME");
    assertAllCurrent();
    assertThat(lake.job("b")).isEqualTo(lake.job("c")).isNotEqualTo(lake.job("a"));
  }

  @Test
  void aChangeIsReadOnceForAllViews() {
    member("a", "", "SELECT k FROM t WHERE k > 500");
    member("b", "", "SELECT SUM(v) AS total FROM t WHERE v < 100");
    t.appendAll(IntStream.range(0, 1000).mapToObj(i -> row(i, i)).toList());
    assertAllCurrent();

    assertThat(lake.sql("SHOW REFRESH HISTORY FOR b").toString()).contains(", 1000, ");
    // Each step's notice counts as a row.
    Polling.until(
        () ->
            lake.text("EXPLAIN ANALYZE MATERIALIZED VIEW a")
                .matches("(?s)Source[^\\n]*rows=1\\d{3},.*"));
  }

  @Test
  void aStepIsOneTransactionAndOutlastsItsJob() throws Exception {
    member("a", "", "SELECT k, v FROM t");
    member("b", "", "SELECT SUM(v) AS total FROM a");
    String job = lake.job("a");
    long before = lake.load("a").currentSnapshot().snapshotId();
    lake.whileTheCatalogRefuses(
        "b",
        () -> {
          change(3);
          Polling.until(() -> !Lake.cluster().isRunning(JobID.fromHexString(job)));
          assertThat(lake.load("a").currentSnapshot().snapshotId()).isEqualTo(before);
        });
    lake.sql("ALTER MATERIALIZED VIEW a RESUME");
    assertAllCurrent();
  }

  @Test
  void aLostTaskManagerCostsNoRebuild() throws Exception {
    member("a", "", "SELECT k, SUM(v) AS total FROM t GROUP BY k");
    member("b", "", "SELECT SUM(total) AS total FROM a");
    change(3);
    Lake.cluster().embedded().orElseThrow().replaceTaskManager();
    change(4);

    assertAllCurrent();
    queries.forEach((name, query) -> Oracle.assertEverySnapshot(lake, name, query));
  }

  @Test
  void aViewThatMustBeRebuiltIsSoAloneAndComesBack() {
    member("a", "", "SELECT k, v FROM t");
    member("b", "", "SELECT SUM(v) AS total FROM t");
    member("c", "", "SELECT MAX(k) AS most FROM a");
    lake.writer("a").append(row(99, 99));
    change(3);
    assertAllCurrent("a");

    lake.sql("REFRESH MATERIALIZED VIEW b FORCE");
    change(4);
    assertAllCurrent("a");
    assertThat(jobs()).isEqualTo(1);
  }

  @Test
  void aGroupGoesOnOnceTheRowThatHeldItIsGone() {
    member("a", "", "SELECT k, v FROM t");
    member("b", "", "SELECT k, 100 / SUM(v) > 1 AS share FROM a GROUP BY k");
    t.append(row(3, 0));
    assertThatThrownBy(() -> lake.sql("FLUSH")).hasMessageContainingAll(".b", "by zero");
    assertThat(lake.rows("a")).hasSize(2);

    t.append(row(3, 4));
    Polling.until(() -> lake.rows("b").size() == 3);
    assertAllCurrent();
  }

  @Test
  void theViewsShareTheTimeOfAStep() {
    lake.create("events", "(k INT, seen TIMESTAMP_LTZ(6))");
    lake.sql("INSERT INTO events VALUES (1, CURRENT_TIMESTAMP + INTERVAL '1' DAY)");
    member("a", "", "SELECT k FROM events WHERE seen > CURRENT_TIMESTAMP");
    member("b", "", "SELECT k FROM events WHERE seen <= CURRENT_TIMESTAMP");
    lake.sql("INSERT INTO events VALUES (2, CURRENT_TIMESTAMP + INTERVAL '2' SECOND)");

    Polling.until(
        () -> {
          assertThat(lake.sql("SELECT k FROM a UNION ALL SELECT k FROM b")).doesNotHaveDuplicates();
          return lake.rows("b").equals(List.of(row(2)));
        });
    assertThat(lake.rows("a")).containsExactly(row(1));
  }
}
