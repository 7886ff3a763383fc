package dev.freshet.jobs.refresh;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.TableWriter.Deletion;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.cluster.Polling;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a refresh reads, and the statements that show it. */
class CostTest {
  private static final String SUMS = "SELECT k, SUM(v) AS total FROM t GROUP BY k";

  @AutoClose private final Lake lake = new Lake();

  private Row refresh() {
    return lake.sql("REFRESH MATERIALIZED VIEW v").get(0);
  }

  private long rowsRead() {
    return refresh().<Long>getFieldAs(2);
  }

  /** Facts whose buyers lie all over their one file. */
  private TableWriter factsAndBuyers(int facts, int buyers) {
    lake.create("facts", "(buyer INT, amount INT)")
        .appendAll(IntStream.range(0, facts).mapToObj(i -> row(i * 7 % buyers, i)).toList());
    return lake.create("buyers", "(id INT, city INT, note INT)")
        .appendAll(IntStream.range(0, buyers).mapToObj(i -> row(i, i % 5, 0)).toList());
  }

  private static void move(TableWriter buyers, int id, int city) {
    buyers.update(Deletion.POSITION, row -> row.get(0).equals(id), List.of(row(id, city, 0)));
  }

  @ParameterizedTest
  @EnumSource(names = {"POSITION", "EQUALITY"})
  void eachDeleteReadsItsOwnRowsAndAutoCountsThose(Deletion how) {
    TableWriter t =
        lake.create("t", "(k INT, v INT)")
            .appendAll(IntStream.range(0, 20_000).mapToObj(i -> row(0, i)).toList());
    Kind.AUTO.create(lake, SUMS);
    for (int value = 0; value < 2; value++) {
      t.update(how, row(0, value)::equals, List.of());
      Row result = refresh();
      assertThat(result.getField(0) + ": " + result.getField(1))
          .startsWith("INCREMENTAL: about 1 rows");
      // The fact, its group, and the group's two versions.
      assertThat(result.getField(2)).isEqualTo(4L);
    }
    Oracle.assertCurrent(lake, "v", SUMS);
  }

  @Test
  void anIndexIsAdvisedUntilItExistsAndThenSparesTheScan() {
    TableWriter buyers = factsAndBuyers(120_000, 20_000);
    String joined = "SELECT amount, city FROM facts JOIN buyers ON buyer = id";
    lake.sql("CREATE MATERIALIZED VIEW v REFRESH MANUAL AS " + joined);
    assertThat(lake.sql("SHOW INDEX ADVICE")).isEmpty();
    move(buyers, 9000, 77);
    assertThat(rowsRead()).isGreaterThan(100_000);

    Row advice = lake.sql("SHOW INDEX ADVICE FOR v").get(0);
    assertThat(advice.<String>getFieldAs(0)).contains("`facts` (`buyer`)");
    assertThat(advice.<String>getFieldAs(1)).endsWith(".v");
    assertThat(advice.<String>getFieldAs(2)).contains("120,000 rows", "about 6,");
    lake.sql(advice.getFieldAs(0));
    assertThat(lake.sql("SHOW INDEX ADVICE")).isEmpty();
    move(buyers, 9001, 77);
    assertThat(rowsRead()).isLessThan(5000);

    // An overwrite that changes no column that the view reads.
    buyers.update(
        Deletion.COPY_ON_WRITE,
        row -> true,
        buyers.rows().stream().map(row -> row(row.get(0), row.get(1), 1)).toList());
    Row result = refresh();
    assertThat(result.getField(0) + ": " + result.getField(1)).startsWith("INCREMENTAL: about 0");
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
  }

  @Test
  void factsThatCollapseOnTheirKeyAreNotReadWhenADimensionChanges() {
    TableWriter buyers = factsAndBuyers(10_000, 50);
    String query =
        "SELECT city, SUM(amount) AS total, COUNT(*) AS n FROM facts JOIN buyers ON buyer = id GROUP BY city";
    Kind.INCREMENTAL.create(lake, query);
    move(buyers, 9, 77);
    assertThat(rowsRead()).isLessThan(100);
    lake.writer("facts")
        .update(Deletion.POSITION, row -> row.get(0).equals(9), List.of(row(3, null), row(99, 1)));
    move(buyers, 3, 78);
    refresh();
    Oracle.assertCurrent(lake, "v", query);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, amount FROM buyers LEFT JOIN facts ON buyer = id",
        "SELECT id FROM buyers WHERE EXISTS (SELECT 1 FROM facts WHERE buyer = id)",
        "SELECT id FROM buyers WHERE NOT EXISTS (SELECT 1 FROM facts WHERE buyer = id)"
      })
  void aSideThatDecidesOnMatchesIsReadOnce(String query) {
    factsAndBuyers(5000, 100).append(row(100, 0, 0));
    Kind.INCREMENTAL.create(lake, query);
    lake.writer("facts")
        .update(
            Deletion.POSITION,
            row -> row.get(0).equals(9),
            List.of(row(3, 1), row(100, 2), row(null, 3)));
    assertThat(rowsRead()).isLessThan(6000);
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void aJobFindsTheRowsThatLeaveALargeView() {
    TableWriter t =
        lake.create("t", "(k INT, v DOUBLE, s STRING, id INT)")
            .appendAll(
                IntStream.range(0, 110_000)
                    .mapToObj(i -> row(i / 2, i % 4 < 2 ? null : -0.0, "s" + i / 1000, i))
                    .toList());
    String query = "SELECT k, v, s FROM t";
    lake.sql("CREATE MATERIALIZED VIEW v " + Kind.INCREMENTAL.clause() + " AS " + query);
    lake.refreshByJobs();

    // Both copies of 5,000 rows go, and one copy of another.
    t.update(Deletion.POSITION, row -> (int) row.get(3) <= 10_000, List.of(row(-1, 1.0, "new", 0)));
    String analysis = lake.text("EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW v");

    assertThat(analysis)
        .contains("rows_added=1, rows_removed=10001", "_file, _pos")
        .containsPattern("joinType=\\[semi]\\) \\[rows=10000,");
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void rowsLeaveALargeViewWithAllOrSomeOfTheirKeysRows() {
    TableWriter t =
        lake.create("t", "(k BIGINT, part INT, v INT)")
            .appendAll(
                IntStream.range(0, 120_000)
                    .mapToObj(i -> row(i / 2 * 1000L, i % 4 / 2, i))
                    .toList());
    String query = "SELECT k, part, v FROM t";
    lake.sql(
        "CREATE MATERIALIZED VIEW v PARTITION BY part "
            + Kind.INCREMENTAL.clause()
            + " AS "
            + query);
    t.update(Deletion.POSITION, row -> (long) row.get(0) % 999_000 == 0, List.of());
    refresh();
    t.update(Deletion.POSITION, row -> (int) row.get(2) % 9001 == 7, List.of());
    refresh();
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void aSessionsJobsDoNotCostItsViewsTheirPlans() {
    lake.create("t", "(k INT, v INT)");
    lake.sql("INSERT INTO t VALUES (1, 1)");
    Configuration planned = BatchJobs.config(lake.session().config());
    lake.sql("INSERT INTO t VALUES (2, 2)");
    assertThat(BatchJobs.config(lake.session().config())).isEqualTo(planned);
  }

  @Test
  void aLimitTakesInNewRowsWithoutItsTable() {
    TableWriter t =
        lake.create("t", "(k INT, v INT)")
            .appendAll(IntStream.range(0, 500).mapToObj(i -> row(i, i)).toList());
    String query = "SELECT k, v FROM t ORDER BY v DESC LIMIT 3";
    Kind.INCREMENTAL.create(lake, query);
    t.append(row(-1, 900), row(-1, 900), row(-2, 0));
    assertThat(rowsRead()).isLessThan(20);
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void aLimitReadsItsTableOnlyToReplaceARowThatHasLeft() {
    TableWriter t =
        lake.create("t", "(k INT, v INT)")
            .appendAll(IntStream.range(0, 500).mapToObj(i -> row(i, i)).toList());
    String query = "SELECT k, v FROM t ORDER BY v DESC LIMIT 3";
    Kind.INCREMENTAL.create(lake, query);

    t.update(Deletion.POSITION, row -> row.get(0).equals(7), List.of(row(7, 8)));
    assertThat(rowsRead()).isLessThan(30);
    Oracle.assertCurrent(lake, "v", query);

    t.update(Deletion.POSITION, row -> row.get(0).equals(498), List.of(row(498, 700)));
    assertThat(rowsRead()).isLessThan(30);
    Oracle.assertCurrent(lake, "v", query);

    t.update(Deletion.POSITION, row -> row.get(0).equals(499), List.of(row(499, 1)));
    assertThat(rowsRead()).isGreaterThan(400);
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void autoGoesByPastTimesWhereTheyDifferMuch() {
    Effort small = new Effort(50_000, 0, 50_000_000, 0.001, 0);
    PastRuns past = new PastRuns(List.of()).with(new PastRuns.Run(true, 0, 50_000_000, 0, 2000));
    assertThat(choice(small, past).label()).isEqualTo("INCREMENTAL");
    assertThat(choice(new Effort(30_000_000, 0, 50_000_000, 1.5, 0), past).label())
        .isEqualTo("FULL");

    past = past.with(new PastRuns.Run(false, 0.001, 50_000_000, 0, 7000));
    assertThat(choice(small, past).label()).isEqualTo("FULL");
    assertThat(choice(small, past).reason()).contains("7,000 ms against 2,000");
    past = past.with(new PastRuns.Run(true, 0, 50_000_000, 0, 2000));
    assertThat(choice(small, past).label()).isEqualTo("INCREMENTAL");
  }

  @Test
  void autoCountsTheRowsThatMustBeFoundInALargeView() {
    Effort tenthDeleted = new Effort(5_000_000, 0, 50_000_000, 0.45, 0.1);
    PastRuns none = new PastRuns(List.of());
    assertThat(choice(tenthDeleted.withStored(5000), none).label()).isEqualTo("INCREMENTAL");
    assertThat(choice(tenthDeleted.withStored(10_000_000), none).label()).isEqualTo("FULL");
  }

  private static Decision choice(Effort effort, PastRuns past) {
    return Decision.cheapest(
        effort, past, () -> dev.freshet.planner.refresh.PartitionTrace.Scope.ALL, scope -> 0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"256 mb", "0"})
  void explainAnalyzeRunsItAndCountsEachOperatorsRows(String memory) {
    TableWriter t = lake.createT(2).append(row(2, 1), row(3, 1));
    Kind.INCREMENTAL.create(lake, SUMS);
    lake.sql("SET 'freshet.in-process-memory' = '" + memory + "'");
    t.append(row(2, 1), row(2, 2), row(7, 7));
    assertThat(lake.text("EXPLAIN ANALYZE SELECT k, MAX(v) FROM t WHERE v < 15 GROUP BY k"))
        .startsWith("In all: rows=4,")
        .containsPattern("Aggregate.*\\[rows=4, ")
        .containsPattern("Filter.*\\[rows=6, rows_read=7, bytes_read=[1-9]");
    assertThat(lake.text("EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW v"))
        .contains("Mode: INCREMENTAL", "rows_added=2, rows_removed=1", "In step 2 of 2")
        .containsPattern("Scan.*changes.*\\[rows=3, ");
    Oracle.assertCurrent(lake, "v", SUMS);
    assertThatThrownBy(() -> lake.sql("EXPLAIN ANALYZE SELECT 1 / (v - 7) FROM t"))
        .hasMessageContaining("by zero");
  }

  @Test
  void aContinuousViewShowsItsWork() {
    TableWriter t = lake.createT(2);
    Kind.CONTINUOUS.create(lake, SUMS);
    t.append(row(2, 1), row(2, 2), row(7, 7));
    Kind.CONTINUOUS.catchUp(lake);
    List<Row> history = lake.sql("SHOW REFRESH HISTORY FOR v");
    assertThat(history).extracting(row -> row.getField(3)).containsExactly(3L, 2L);
    assertThat(history).allMatch(row -> row.<Long>getFieldAs(6) > 0);
    Polling.until(
        () ->
            lake.text("EXPLAIN ANALYZE MATERIALIZED VIEW v")
                .matches("(?s).*Aggregate[^\\n]*\\[rows=4, [^\\n]*state_bytes=[1-9].*"));
    lake.sql("ALTER MATERIALIZED VIEW v SUSPEND");
    assertThatThrownBy(() -> lake.sql("EXPLAIN ANALYZE MATERIALIZED VIEW v"))
        .hasMessageContaining("has no job");
  }
}
