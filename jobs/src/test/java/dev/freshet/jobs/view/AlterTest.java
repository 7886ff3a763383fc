package dev.freshet.jobs.view;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.session.Index;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.types.Row;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AlterTest {
  private static final String SUMS = "SELECT k % 3 AS m, SUM(v) AS s FROM v GROUP BY k % 3";

  @AutoClose private final Lake lake = new Lake();

  private TableWriter hundredRows() {
    return lake.create("t", "(k INT, v INT)")
        .appendAll(IntStream.range(0, 100).mapToObj(k -> row(k, k % 10)).toList());
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void readersTakeTheDifferenceOfANewQuery(Kind kind) {
    TableWriter t = hundredRows();
    kind.create(lake, "SELECT k, v FROM t WHERE k > 1");
    Kind.INCREMENTAL.create(lake, "asked", SUMS);
    Kind.CONTINUOUS.create(lake, "live", SUMS);
    UUID table = lake.load("v").uuid();

    String query = "SELECT k, v FROM t WHERE k < 99";
    lake.sql("ALTER MATERIALIZED VIEW v AS " + query);
    Row step = lake.sql("REFRESH MATERIALIZED VIEW asked").get(0);
    assertThat(step.getField(1)).isEqualTo("about 3 rows have changed");
    Snapshot compaction = lake.load("v").currentSnapshot();
    for (long id : List.of(compaction.snapshotId(), compaction.parentId())) {
      Oracle.assertSnapshot(Lake.CATALOG, lake.load("v"), lake.load("v").snapshot(id), query);
    }

    t.update(TableWriter.Deletion.POSITION, row(5, 5)::equals, List.of(row(0, 7)));
    kind.catchUp(lake);
    Oracle.assertCurrent(lake, "v", query);
    String wider = "SELECT v * 2 AS twice, v, k FROM t";
    lake.sql(
        "CREATE OR REPLACE MATERIALIZED VIEW v PARTITION BY (twice) "
            + kind.clause()
            + " AS "
            + wider);
    t.append(row(7, 1));
    lake.sql("FLUSH; REFRESH MATERIALIZED VIEW asked; FLUSH");
    Oracle.assertCurrent(lake, "v", wider);

    lake.sql("CREATE OR REPLACE MATERIALIZED VIEW v " + kind.clause() + " AS " + query);
    t.update(TableWriter.Deletion.POSITION, row(6, 6)::equals, List.of());
    lake.sql("FLUSH; REFRESH MATERIALIZED VIEW asked; FLUSH");
    Oracle.assertCurrent(lake, "v", query);
    for (String reader : List.of("asked", "live")) {
      Oracle.assertCurrent(lake, reader, SUMS);
      assertThat(lake.status(reader).getField(6)).isNull();
    }
    assertThat(lake.load("v").uuid()).isEqualTo(table);
    assertThat(lake.sql("SELECT COUNT(*) FROM v")).containsExactly(Row.of(99L));
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void rowsThatOnlyGoAreSetApartForTheReaders(Kind kind) {
    TableWriter t = hundredRows().append(row(7, 7));
    String old = "SELECT k, v FROM t";
    kind.create(lake, old);
    Kind.INCREMENTAL.create(lake, "asked", SUMS);
    Kind.CONTINUOUS.create(lake, "live", SUMS);

    String query = old + " WHERE k % 50 <> 7";
    lake.sql("ALTER MATERIALIZED VIEW v AS " + query);
    Table view = lake.load("v");
    Snapshot step = view.currentSnapshot();
    assertThat(step.summary())
        .containsEntry(SnapshotSummary.DELETED_RECORDS_PROP, "3")
        .containsEntry(SnapshotSummary.TOTAL_DELETE_FILES_PROP, "0");
    Oracle.assertSnapshot(Lake.CATALOG, view, view.snapshot(step.parentId()), old);
    Oracle.assertCurrent(lake, "v", query);

    t.update(TableWriter.Deletion.POSITION, row(5, 5)::equals, List.of(row(0, 7)));
    lake.sql("FLUSH; REFRESH MATERIALIZED VIEW asked; FLUSH");
    Oracle.assertCurrent(lake, "v", query);
    Oracle.assertCurrent(lake, "asked", SUMS);
    Oracle.assertCurrent(lake, "live", SUMS);
  }

  @Test
  void aChangeThatIsRefusedChangesNothing() {
    TableWriter t = hundredRows();
    String query = "SELECT k, v, k + v AS spare FROM t";
    Kind.INCREMENTAL.create(lake, query);
    Kind.INCREMENTAL.create(lake, "r", SUMS);
    lake.sql("CREATE INDEX i ON v (k) INCLUDE (spare); CREATE INDEX j ON v (k) INCLUDE (v)");
    Map<String, String> before = lake.load("v").properties();
    int hidden = HiddenTables.list(Lake.CATALOG, Namespace.of(lake.database)).size();
    String alter = "ALTER MATERIALIZED VIEW v ";
    Map.of(
            alter + "AS SELECT k FROM t",
            ".r reads it, and would lose a column: v.",
            alter + "AS SELECT k, v::TEXT AS v FROM t",
            "v would be string. Cast it to int.",
            alter + "AS SELECT m AS k, s AS v FROM r",
            "in the cycle",
            alter + "AS SELECT k, 1 / SUM(v) AS v FROM t GROUP BY k",
            "by zero",
            alter + "RENAME TO r",
            "already exists",
            "DROP TABLE v",
            "Use DROP MATERIALIZED VIEW",
            "ALTER TABLE v ADD COLUMN x INT",
            "Use ALTER MATERIALIZED VIEW",
            "INSERT INTO v VALUES (1, 2, 3)",
            "Change its base tables")
        .forEach(
            (statement, message) ->
                assertThatThrownBy(() -> lake.sql(statement)).hasMessageContaining(message));
    assertThat(lake.load("v").properties()).isEqualTo(before);
    assertThat(HiddenTables.list(Lake.CATALOG, Namespace.of(lake.database))).hasSize(hidden);
    t.append(row(1, 1));
    assertThat(lake.text("REFRESH MATERIALIZED VIEW v")).isEqualTo("INCREMENTAL");

    lake.sql(alter + "AS SELECT k, v FROM t");
    assertThat(lake.sql("SHOW INDEXES FROM v"))
        .extracting(row -> row.getField(0))
        .containsExactly("j");
  }

  @Test
  void aRewriteGoesByTheNewQuery() {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, "SELECT SUM(v) AS s FROM t");
    assertThat(lake.sql("EXPLAIN REWRITE SELECT SUM(v) FROM t").get(0).getField(1))
        .isEqualTo("USED");
    lake.sql("ALTER MATERIALIZED VIEW v AS SELECT MAX(v) AS s FROM t");
    assertThat(lake.sql("SELECT SUM(v) FROM t")).containsExactly(Row.of(30));
  }

  @Test
  void aViewChangesItsKindItsScheduleAndItsName() {
    TableWriter t = hundredRows();
    lake.sql(
        "CREATE MATERIALIZED VIEW v COMMENT 'it''s' PROPERTIES (upkeep = false) AS SELECT k, v FROM t");
    Kind.CONTINUOUS.create(lake, "r", SUMS);
    String job = lake.job("v");
    lake.sql("ALTER MATERIALIZED VIEW v REFRESH MANUAL; ALTER MATERIALIZED VIEW V RENAME TO w");
    assertThat(Lake.cluster().isRunning(JobID.fromHexString(job))).isFalse();
    lake.create("v", "(k INT, v INT)").append(row(1, 1000));
    t.append(row(1, 1));
    lake.sql(
        "ALTER MATERIALIZED VIEW w REFRESH ASYNC START ('2020-01-01') EVERY (INTERVAL 1 SECOND)");
    Polling.until(() -> lake.rows("w").size() == 101);
    assertThat(lake.text("SHOW CREATE MATERIALIZED VIEW w"))
        .isEqualTo(
            """
            CREATE MATERIALIZED VIEW w COMMENT 'it''s' REFRESH ASYNC START ('2020-01-01') EVERY (INTERVAL 1 SECOND) \
            PROPERTIES ('refresh_mode' = 'AUTO', 'upkeep' = 'false') AS
            SELECT k, v FROM t""");
    lake.sql("ALTER MATERIALIZED VIEW w REFRESH CONTINUOUS");
    t.append(row(2, 1));
    lake.sql("FLUSH");
    Oracle.assertCurrent(lake, "w", "SELECT k, v FROM t");
    Oracle.assertCurrent(lake, "r", SUMS.replace("FROM v", "FROM w"));
    assertThat(lake.status("r").getField(6)).isNull();
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void forceBindsAViewToATableThatWasSwapped(Kind kind) {
    lake.createT(2);
    lake.sql("CREATE INDEX i ON t (k)");
    kind.create(lake, "SELECT k, v FROM t");
    Kind.INCREMENTAL.create(lake, "r", "SELECT SUM(k) AS s FROM v");
    assertThat(lake.text("DROP TABLE t")).startsWith("View " + lake.database + ".v reads it");
    assertThat(Index.all(lake.session(), "lake"))
        .noneMatch(index -> index.view().toString().equals(lake.database + ".i"));
    TableWriter t = lake.create("t", "(v BIGINT, k INT)").append(row(1L << 40, 5));
    lake.sql("REFRESH MATERIALIZED VIEW v FORCE");
    t.append(row(1L, 6));
    lake.sql("REFRESH MATERIALIZED VIEW r");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(5, 1L << 40), row(6, 1L));
    assertThat(lake.rows("r")).containsExactly(row(11));
  }

  @Test
  void aWidenedColumnGoesThroughADiamond() {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, "SELECT k, v FROM t");
    Kind.INCREMENTAL.create(lake, "a", "SELECT MAX(v) AS most FROM v");
    Kind.INCREMENTAL.create(lake, "j", "SELECT k, most - v AS gap FROM v, a");
    lake.load("t").updateSchema().updateColumn("v", Types.LongType.get()).commit();
    lake.writer("t").append(row(3, 1L << 40));
    lake.sql("REFRESH MATERIALIZED VIEW v FORCE");
    assertThat(lake.rows("j"))
        .containsExactlyInAnyOrder(row(1, (1L << 40) - 10), row(2, (1L << 40) - 20), row(3, 0L));
  }

  @Test
  void aRefreshTakesEveryPathToOnePositionAndAContinuousViewFollowsWhatItComputesItself() {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, "a", "SELECT SUM(v) AS s FROM t");
    t.append(row(3, 5));
    String gap = "SELECT s - (SELECT SUM(v) FROM t) AS gap FROM a";
    Kind.INCREMENTAL.create(lake, gap);
    assertThat(lake.rows("v")).containsExactly(row(0));
    t.append(row(4, 5));
    assertThat(Kind.INCREMENTAL.catchUp(lake)).containsExactly(row(0));
    assertThat(lake.status("a").getField(2)).isEqualTo("FRESH");

    assertThat(lake.text("EXPLAIN CREATE MATERIALIZED VIEW live AS " + gap))
        .contains(".a] are computed again inside this view");
    Kind.CONTINUOUS.create(lake, "live", gap);
    assertThatThrownBy(() -> lake.sql("ALTER MATERIALIZED VIEW a AS SELECT 1 AS other FROM t"))
        .hasMessageContaining("reads it, and would lose a column");
    lake.sql("ALTER MATERIALIZED VIEW a AS SELECT SUM(v) + 1 AS s FROM t");
    assertThat(lake.rows("live")).containsExactly(row(1));

    lake.sql("ALTER MATERIALIZED VIEW a SUSPEND");
    t.append(row(5, 5));
    assertThatThrownBy(() -> Kind.INCREMENTAL.catchUp(lake))
        .hasMessageContaining("suspended and behind");
  }
}
