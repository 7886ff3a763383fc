package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.refresh.RefreshStatement;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.flink.types.Row;
import org.apache.iceberg.Snapshot;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A view's time never goes back, so a test moves it on by recording a later one. */
class RollingWindowTest {
  private static final String COLUMNS =
      "(k INT, ts TIMESTAMP(6), tz TIMESTAMP_LTZ(6), d DATE, epoch BIGINT)";

  /** It is some days before Berlin's clocks go back. */
  private static final Instant START = Instant.parse("2100-10-27T12:00:00Z");

  private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

  @AutoClose private final Lake lake = new Lake();

  private static List<Object> rowAt(int k, Instant time) {
    LocalDateTime local = LocalDateTime.ofInstant(time, BERLIN);
    return row(
        k,
        local,
        OffsetDateTime.ofInstant(time, ZoneOffset.UTC),
        local.toLocalDate(),
        time.getEpochSecond());
  }

  private Instant recordedTime() {
    return Instant.ofEpochMilli(
        Long.parseLong(lake.load("v").currentSnapshot().summary().get(ViewProperties.AS_OF)));
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void rowsEnterAndLeaveWithNoWrite(Kind kind) {
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    lake.create("t", COLUMNS)
        .append(rowAt(1, now.minusSeconds(3598)), rowAt(2, now.plusSeconds(2)), rowAt(3, now));
    kind.create(
        lake, "SELECT k FROM t WHERE tz > NOW() - INTERVAL '1' HOUR AND tz <= CURRENT_TIMESTAMP");
    Polling.until(() -> Instant.now().isAfter(now.plusSeconds(2)));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(2), row(3));
    assertThat(recordedTime()).isAfterOrEqualTo(now.plusSeconds(2));
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
    assertThat(lake.sql("EXPLAIN REWRITE SELECT k FROM t").toString()).contains("earlier time");
  }

  @Test
  void aContinuousViewCommitsOfItsOwnAccordOnlyWhenARowCrosses() {
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    TableWriter t = lake.create("t", COLUMNS);
    t.append(rowAt(1, now.minusSeconds(7200)), rowAt(1, now.plusSeconds(7200)));
    lake.sql(
        "CREATE MATERIALIZED VIEW v PROPERTIES ('commit_checkpoint_interval' = '1') AS SELECT COUNT(*) AS n FROM t WHERE tz <= NOW()");
    t.append(rowAt(2, Instant.now().plusSeconds(2).truncatedTo(ChronoUnit.MILLIS)));
    Polling.until(() -> lake.rows("v").equals(List.of(row(2L))));
    List<Snapshot> snapshots = lake.snapshots("v");
    long checkpoints = FlinkRest.checkpoints(lake.job("v"));
    Polling.until(() -> FlinkRest.checkpoints(lake.job("v")) > checkpoints + 3);
    assertThat(lake.snapshots("v")).isEqualTo(snapshots);
  }

  @ParameterizedTest
  @ValueSource(strings = {"INCREMENTAL", "FULL"})
  void aScheduleMakesNoCommitWhileNoRowDiffers(String mode) {
    Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    lake.create("t", COLUMNS)
        .append(rowAt(1, now.minusSeconds(60)), rowAt(1, now.plusSeconds(7200)));
    lake.sql(
        "CREATE MATERIALIZED VIEW v REFRESH MANUAL PROPERTIES ('refresh_mode' = '"
            + mode
            + "') AS SELECT k, COUNT(*) AS n FROM t WHERE tz <= NOW() GROUP BY k");
    RefreshStatement.onSchedule(lake.session(), lake.session().view(List.of("v")));
    assertThat(lake.snapshots("v")).hasSize(1);
    moveTo(now.plusSeconds(7200));
    RefreshStatement.onSchedule(lake.session(), lake.session().view(List.of("v")));
    assertThat(lake.rows("v")).containsExactly(row(1, 2L));
  }

  /** The companions and a job's state keep the time that their rows are of. */
  private void moveTo(Instant time) {
    lake.load("v")
        .updateProperties()
        .set(ViewProperties.AS_OF, Long.toString(time.toEpochMilli()))
        .commit();
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void eachStepEqualsTheQueryAtItsTime(Kind kind) {
    Random random = new Random(kind.name().length());
    TableWriter t = lake.create("t", COLUMNS + " PARTITIONED BY (d)");
    t.appendAll(rows(random, 300)).append(row(1, null, null, null, null));
    List<String> tests =
        List.of(
            "ts > NOW() - INTERVAL '2' DAY",
            "tz >= CAST(CURRENT_DATE - INTERVAL '1' DAY AS TIMESTAMP(3)) AND tz < LOCALTIMESTAMP",
            "d = CURRENT_DATE",
            "CAST(tz AS DATE) <> CURRENT_DATE AND k < 2",
            "ts + INTERVAL '90' MINUTE BETWEEN LOCALTIMESTAMP AND LOCALTIMESTAMP + INTERVAL '1' DAY",
            "FLOOR(ts TO HOUR) <= LOCALTIMESTAMP OR k = 3",
            "epoch > UNIX_TIMESTAMP() - 86400",
            "k = 1");
    List<String> branches = new ArrayList<>();
    tests.forEach(
        test ->
            branches.add(
                "SELECT "
                    + branches.size()
                    + " AS test, k, COUNT(*) AS n, MIN(epoch) AS least_epoch FROM t WHERE "
                    + test
                    + " GROUP BY k"));
    String query = String.join(" UNION ALL ", branches);
    lake.sql("SET 'table.local-time-zone' = 'Europe/Berlin'");
    kind.create(lake, query);
    for (int hours : List.of(0, 30, 84, 85, 86, 130)) {
      Instant time = START.plus(Duration.ofHours(hours)).plusSeconds(900L * random.nextInt(4));
      if (hours % 2 == 0) {
        t.update(
            TableWriter.Deletion.POSITION,
            row -> row.get(4) instanceof Long epoch && epoch / 900 % 17 == hours % 17,
            rows(random, 10));
      }
      moveTo(time);
      kind.catchUp(lake);
      assertThat(recordedTime()).isEqualTo(time);
      Oracle.assertCurrent(lake, "v", forDuckDb(query, time));
    }
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
    assertThat(lake.status("v").getField(6)).as("a rebuild's reason").isNull();
  }

  private static List<List<Object>> rows(Random random, int count) {
    return random
        .ints(count, -300, 700)
        .mapToObj(quarter -> rowAt(random.nextInt(4), START.plusSeconds(900L * quarter)))
        .toList();
  }

  /**
   * Its column {@code ts} is {@code tz} on Berlin's clock, so DuckDB needs no zone. DuckDB 1.4
   * takes {@code date_trunc('hour', '15:00') <= '14:30'} for true in a filter, hence the bucket.
   */
  private static String forDuckDb(String query, Instant time) {
    String local = "TIMESTAMP '" + LocalDateTime.ofInstant(time, BERLIN) + ":00'";
    String twoDaysAgo =
        "TIMESTAMP '" + LocalDateTime.ofInstant(time.minus(Duration.ofDays(2)), BERLIN) + ":00'";
    return query
        .replace("NOW() - INTERVAL '2' DAY", twoDaysAgo)
        .replace("FLOOR(ts TO HOUR)", "time_bucket(INTERVAL '1' HOUR, ts)")
        .replace("tz", "ts")
        .replace("UNIX_TIMESTAMP()", Long.toString(time.getEpochSecond()))
        .replace("CURRENT_DATE", "CAST(" + local + " AS DATE)")
        .replace("LOCALTIMESTAMP", local);
  }

  @Test
  void aStepReadsOnlyTheRowsThatCross() {
    lake.create("t", COLUMNS + " PARTITIONED BY (d)").appendAll(rows(new Random(1), 2000));
    lake.sql("SET 'table.local-time-zone' = 'Europe/Berlin'");
    Kind.INCREMENTAL.create(lake, "SELECT COUNT(*) FROM t WHERE d < CURRENT_DATE");
    List<Long> read = new ArrayList<>();
    for (int hours : List.of(0, 1, 24)) {
      moveTo(START.plus(Duration.ofHours(hours)));
      read.add(lake.sql("REFRESH MATERIALIZED VIEW v").get(0).getFieldAs(2));
    }
    assertThat(read.get(1)).isZero();
    // A day has about 200 rows, and the window about 800.
    assertThat(read.get(2)).isBetween(150L, 250L);
  }

  @Test
  void otherUsesOfTheTimeAreRecomputed() {
    lake.create("t", COLUMNS).append(rowAt(1, START));
    String query = "SELECT k, TIMESTAMPDIFF(DAY, d, CURRENT_DATE) AS age FROM t";
    for (Kind kind : List.of(Kind.CONTINUOUS, Kind.INCREMENTAL)) {
      assertThatThrownBy(() -> kind.create(lake, query))
          .hasMessageContainingAll("This use of the current time", "refresh_mode AUTO");
    }
    lake.sql(
        "SET 'table.local-time-zone' = 'UTC'; CREATE MATERIALIZED VIEW v REFRESH MANUAL AS "
            + query);
    moveTo(START.plus(Duration.ofDays(3)));
    assertThat(lake.text("REFRESH MATERIALIZED VIEW v")).isEqualTo("FULL");
    assertThat(lake.rows("v")).containsExactly(row(1, 3));
    assertThat(lake.sql("CHECK MATERIALIZED VIEW v")).containsExactly(Row.of(0L, 0L));
  }
}
