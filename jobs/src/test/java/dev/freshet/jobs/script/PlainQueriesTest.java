package dev.freshet.jobs.script;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Lake;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The registry's functions and the corrections on Flink's own operators. */
class PlainQueriesTest {
  private static final BigDecimal LARGE = new BigDecimal("99999999999999999999999999999999.999999");
  private static final String ROWS =
      " FROM (VALUES (1, 'b', 2), (1, 'a', 2), (1, 'c', 1), (2, CAST(NULL AS STRING), 7)) AS t (k, s, v)";

  @Test
  void flinkGroupsAndFramesThem() {
    try (Lake lake = new Lake()) {
      assertThat(lake.sql("SELECT k, ARG_MAX(s, v), BOOL_AND(v > 1)" + ROWS + " GROUP BY k"))
          .containsExactlyInAnyOrder(Row.of(1, "a", false), Row.of(2, null, true));
      assertThat(
              lake.sql(
                  "SELECT ARG_MIN(s, v) OVER (PARTITION BY k ORDER BY s ROWS 1 PRECEDING)" + ROWS))
          .extracting(row -> row.getField(0))
          .containsExactlyInAnyOrder("a", "a", "c", null);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"batch", "streaming"})
  void anAverageIsRightWhenItsSumOverflows(String mode) {
    try (Lake lake = new Lake()) {
      lake.create("t", "(k INT, n BIGINT NOT NULL, d DECIMAL(38, 6))")
          .append(
              row(1, Long.MAX_VALUE, LARGE),
              row(1, Long.MAX_VALUE, LARGE),
              row(1, Long.MAX_VALUE - 6, null));
      lake.sql("SET enable_engine_select = false");
      assertThat(
              result(
                  lake,
                  mode,
                  "SELECT AVG(n), AVG(DISTINCT n), AVG(d), AVG(n) FILTER (WHERE k > 1) FROM t GROUP BY k"))
          .containsExactly(Row.of(Long.MAX_VALUE - 2, Long.MAX_VALUE - 3, LARGE, null));
      assertThat(
              result(
                  lake,
                  mode,
                  "SELECT AVG(-n / 3), AVG(CASE WHEN d > 0 THEN -n ELSE 1 - n END) FROM t"))
          .containsExactly(Row.of(-3074457345618258601L, 3 - Long.MAX_VALUE));
      assertThat(
              result(
                  lake,
                  mode,
                  "SELECT k, AVG(n), AVG(d), COUNT(DISTINCT d) FROM t GROUP BY ROLLUP (k)"))
          .containsExactlyInAnyOrder(
              Row.of(1, Long.MAX_VALUE - 2, LARGE, 1L),
              Row.of(null, Long.MAX_VALUE - 2, LARGE, 1L));
      assertThat(
              result(
                  lake,
                  mode,
                  "SELECT n FROM t a WHERE n < (SELECT AVG(n) FROM t b WHERE a.k = b.k)"))
          .containsExactly(Row.of(Long.MAX_VALUE - 6));
      // In streaming mode the inner count takes rows back, until a group has none.
      assertThat(
              result(
                  lake,
                  mode,
                  "SELECT c, AVG(n) FROM (SELECT n, COUNT(*) * 2 AS c FROM t WHERE d > 0 GROUP BY n) GROUP BY c"))
          .containsExactly(Row.of(4L, Long.MAX_VALUE));
    }
  }

  @Test
  void soIsOneOverAWindow() {
    try (Lake lake = new Lake()) {
      lake.create("t", "(k INT, n BIGINT)")
          .append(row(1, Long.MAX_VALUE), row(2, Long.MAX_VALUE - 2));
      String query = "SELECT k, AVG(n) OVER (ORDER BY k) AS mean FROM t";
      List<Row> expected = List.of(Row.of(1, Long.MAX_VALUE), Row.of(2, Long.MAX_VALUE - 1));
      lake.sql("SET enable_engine_select = false");
      assertThat(lake.sql(query)).containsExactlyInAnyOrderElementsOf(expected);
      assertThat(lake.sql("SELECT AVG(n) FROM t WHERE k > 2"))
          .containsExactly(Row.of((Object) null));
      assertThat(
              lake.sql(
                  "SELECT AVG(CAST(n AS DECIMAL(38, 19))) OVER (ORDER BY k ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM t"))
          .containsOnly(Row.of(BigDecimal.valueOf(Long.MAX_VALUE - 1).setScale(19)));
      // The engine has no PERCENTILE, so Flink's operators refresh this view.
      lake.sql(
          "CREATE MATERIALIZED VIEW v REFRESH MANUAL PROPERTIES ('refresh_mode' = 'FULL') AS SELECT PERCENTILE(k, 1) OVER (ORDER BY k) AS k, AVG(n) OVER (ORDER BY k) AS mean FROM t");
      assertThat(lake.sql("SELECT CAST(k AS INT), mean FROM v"))
          .containsExactlyInAnyOrderElementsOf(expected);
    }
  }

  @Test
  void aStreamingQueryIsCorrectedAndKeepsItsTimeAttribute() {
    try (Lake lake = new Lake()) {
      lake.sql(
          """
          CREATE TEMPORARY TABLE events (
            n BIGINT,
            ts AS CAST(TIMESTAMPADD(SECOND, CAST(n AS INT), TIMESTAMP '2024-03-04 10:20:30') AS TIMESTAMP(3)),
            WATERMARK FOR ts AS ts - INTERVAL '1' HOUR)
          WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '2')""");
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT DISTINCT CAST(ts - INTERVAL '60' YEAR AS DATE) FROM events"))
          .containsExactly(Row.of(LocalDate.of(1964, 3, 4)));
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT CAST(ts AS DATE), EXTRACT(HOUR FROM ts), AVG(n + 9223372036854775800) OVER (ORDER BY ts ROWS 1 PRECEDING) FROM events"))
          .containsExactly(
              Row.of(LocalDate.of(2024, 3, 4), 10L, 9223372036854775801L),
              Row.of(LocalDate.of(2024, 3, 4), 10L, 9223372036854775801L));
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT EXTRACT(MINUTE FROM window_end), AVG(n + 9223372036854775800) FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end"))
          .containsExactly(Row.of(21L, 9223372036854775801L));
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT CAST(TUMBLE_START(ts, INTERVAL '1' MINUTE) AS DATE), AVG(n) FROM events GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE)"))
          .containsExactly(Row.of(LocalDate.of(2024, 3, 4), 1L));
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT a.n, EXTRACT(SECOND FROM b.ts) FROM events a JOIN events b ON a.n + 1 = b.n AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND"))
          .containsExactly(Row.of(1L, 32L));
      assertThat(
              result(
                  lake,
                  "streaming",
                  "SELECT m FROM events MATCH_RECOGNIZE (ORDER BY ts MEASURES AVG(n) AS m PATTERN (a b) DEFINE a AS n = 1, b AS n = 2)"))
          .containsExactly(Row.of(1L));
    }
  }

  @Test
  void aCompiledPlanRuns(@TempDir Path folder) {
    try (Lake lake = new Lake()) {
      lake.sql(
          """
          CREATE TEMPORARY TABLE target (line STRING) WITH ('connector' = 'filesystem', 'path' = '%2$s', 'format' = 'raw');
          COMPILE PLAN '%1$s' FOR INSERT INTO target SELECT CAST(AVG(n) + MAX(EXTRACT(EPOCH FROM ts)) AS STRING)
            FROM (VALUES (CAST(2 AS BIGINT), TIMESTAMP '1970-01-01 00:01:00'), (4, TIMESTAMP '1970-01-01 00:00:01')) AS t (n, ts);
          EXECUTE PLAN '%1$s';
          SELECT 1"""
              .formatted(folder.resolve("plan.json"), folder.resolve("target")));
      assertThat(lake.sql("SELECT * FROM target")).containsExactly(Row.of("63"));
    }
  }

  private static List<Row> result(Lake lake, String mode, String query) {
    return lake.result("SET execution.runtime-mode = " + mode + "; " + query);
  }
}
