package dev.freshet.jobs.refresh;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.TableWriter.Deletion;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Changes to long partitions of a window, in a refreshed view. */
class WindowTailTest {
  private static final int ROWS = 9000;

  @AutoClose private final Lake lake = new Lake();
  private final Random random = new Random(1);

  private List<Object> event(int id, Integer place) {
    Integer v = random.nextInt(4) == 0 ? null : random.nextInt(200) - 100;
    return row(
        id,
        random.nextInt(8) == 0 ? null : random.nextInt(2),
        place,
        place == null ? null : LocalDate.ofEpochDay(place),
        place == null ? null : Instant.ofEpochSecond(place * 60L).atOffset(ZoneOffset.UTC),
        v,
        v == null ? null : BigDecimal.valueOf(v, 2));
  }

  private TableWriter events(int rows) {
    return lake.create(
            "t",
            "(id INT, k INT, n INT, d DATE, ts TIMESTAMP_LTZ(6), v INT, x DECIMAL(9, 2))"
                + " WITH ('write.parquet.page-row-limit' = '500')")
        .appendAll(IntStream.range(0, rows).mapToObj(id -> event(id, id / 3)).toList());
  }

  private long rowsRead() {
    return lake.sql("REFRESH MATERIALIZED VIEW v").get(0).<Long>getFieldAs(2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SUM(v) OVER w AS a, COUNT(*) OVER w AS b, MIN(v) OVER w AS c, MAX(x) OVER w AS e FROM t WINDOW w AS (PARTITION BY k ORDER BY n NULLS FIRST)",
        "RANK() OVER w AS a, DENSE_RANK() OVER w AS b FROM t WINDOW w AS (ORDER BY d NULLS LAST)",
        "SUM(x) OVER (PARTITION BY k ORDER BY ts NULLS LAST, id ROWS UNBOUNDED PRECEDING) AS a FROM t",
        "ROW_NUMBER() OVER (PARTITION BY k ORDER BY -n DESC NULLS FIRST, id) AS a FROM t",
        "LAG(v, 3) OVER w AS a, LEAD(v) OVER w AS b FROM t WINDOW w AS (PARTITION BY k ORDER BY n NULLS FIRST, id)",
        "MAX(v) OVER (ORDER BY n NULLS LAST, id ROWS BETWEEN 4 PRECEDING AND 2 FOLLOWING) AS a FROM t"
      })
  void changesAnywhereGiveTheRightRows(String calls) {
    lake.sql("SET 'table.local-time-zone' = 'Asia/Tokyo'");
    TableWriter t = events(ROWS);
    String query = "SELECT id, " + calls;
    Kind.INCREMENTAL.create(lake, query);
    int end = ROWS / 3;
    int next = ROWS;
    // At the end, within the tail, about the tail's start, without a place, and long before.
    for (Integer place : new Integer[] {end, end - 40, end - 665, end - 668, null, 5}) {
      t.update(
          Deletion.POSITION,
          row -> place != null && Integer.valueOf(place - 1).equals(row.get(2)),
          List.of(event(next++, place), event(next++, place), event(next++, end + 1)));
      rowsRead();
      Oracle.assertCurrent(lake, "v", query);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SUM(v) OVER (PARTITION BY k ORDER BY n)",
        "ROW_NUMBER() OVER (ORDER BY ts, id)",
        "LAG(v) OVER (PARTITION BY k ORDER BY d, id)"
      })
  void aChangeAtTheEndReadsTheEnd(String call) {
    int rows = 100_000;
    TableWriter t = events(rows);
    String query = "SELECT id, " + call + " AS a FROM t";
    Kind.INCREMENTAL.create(lake, query);
    t.append(event(rows, rows / 3));
    // The stored rows alone are as many, and a whole partition is read twice.
    assertThat(rowsRead()).isLessThan(rows / 2);
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void aFlinkJobTakesTheSameWay() {
    TableWriter t = events(ROWS);
    String query = "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY n) AS a FROM t";
    Kind.INCREMENTAL.create(lake, query);
    lake.refreshByJobs();
    t.append(event(ROWS, ROWS / 3 - 9), row(ROWS + 1, 77, 0, null, null, 1, null));
    rowsRead();
    Oracle.assertCurrent(lake, "v", query);
  }

  @Test
  void aSumThatWrapsAroundBeforeTheChangeIsStillRight() {
    TableWriter t =
        lake.create("t", "(n INT, v INT)")
            .appendAll(IntStream.range(0, ROWS).mapToObj(n -> row(n, 300_000)).toList());
    lake.sql(
        "CREATE MATERIALIZED VIEW v "
            + Kind.INCREMENTAL.clause()
            + " AS SELECT n, SUM(v) OVER (ORDER BY n) AS total FROM t");
    t.append(row(ROWS, 1));
    rowsRead();
    assertThat(lake.sql("SELECT total FROM v WHERE n = " + ROWS))
        .isEqualTo(lake.sql("SELECT SUM(v) AS total FROM t"));
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
  }
}
