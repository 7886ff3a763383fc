package dev.freshet.jobs.parameter;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.FlinkRest;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.cluster.Polling;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.types.Row;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ParametersTest {
  @AutoClose private final Lake lake = new Lake();

  private void set(String assignment) {
    lake.sql("ALTER DATABASE " + lake.database + " SET " + assignment);
  }

  private String shown(String name) {
    return lake.sql("SHOW PARAMETERS").stream()
        .filter(row -> name.equals(row.getField(0)))
        .map(row -> row.getField(1) + " " + row.getField(2))
        .findAny()
        .orElseThrow();
  }

  @Test
  void aDatabaseOverridesTheSystemInAnyCatalog(@TempDir Path folder) {
    lake.sql(
        "CREATE CATALOG p WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '"
            + folder.toUri()
            + "'); CREATE DATABASE p.d; USE p.d");
    assertThat(shown("checkpoint_frequency")).isEqualTo("1 default");
    lake.sql("ALTER SYSTEM SET checkpoint_frequency TO 2");
    assertThat(shown("checkpoint_frequency")).isEqualTo("2 system");
    lake.sql("ALTER DATABASE d SET checkpoint_frequency = '3'");
    assertThat(shown("checkpoint_frequency")).isEqualTo("3 database");
    lake.sql("USE `default`; DROP DATABASE d; CREATE DATABASE d; USE d");
    assertThat(shown("checkpoint_frequency")).isEqualTo("2 system");
    lake.sql("ALTER SYSTEM SET checkpoint_frequency = DEFAULT");
    assertThat(shown("checkpoint_frequency")).isEqualTo("1 default");
    lake.sql("USE CATALOG lake; DROP CATALOG p");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      ALTER SYSTEM SET barier_interval_ms = 100        | Did you mean barrier_interval_ms?
      ALTER SYSTEM SET barrier_interval_ms = 49        | barrier_interval_ms must be a whole number from 50 to
      ALTER SYSTEM SET checkpoint_frequency = 0        | checkpoint_frequency must be a whole number from 1 to
      ALTER SYSTEM SET checkpoint_frequency = -1       | not '-1'
      ALTER SYSTEM SET checkpoint_frequency = often    | not 'often'
      ALTER SYSTEM SET sink_decouple = 2               | sink_decouple must be true or false
      ALTER SYSTEM SET dirty_state_buffer_size = '1kb' | must be a size from 64 kb
      ALTER DATABASE nope SET sink_decouple = false    | Database nope does not exist
      SET barrier_interval_ms = 100                    | Run ALTER SYSTEM SET
      SET backfill_rate_limit = 0                      | backfill_rate_limit must be a whole number from 1
      CANCEL JOB 123                                   | No job 123 is running
      """)
  void badInputChangesNothing(String statement, String message) {
    List<Row> before = lake.sql("SHOW PARAMETERS");
    assertThatThrownBy(() -> lake.sql(statement)).hasMessageContaining(message);
    assertThat(lake.sql("SHOW PARAMETERS")).isEqualTo(before);
  }

  @Test
  void valuesReachARunningView() {
    TableWriter t = lake.createT(2);
    set("barrier_interval_ms = 3600000");
    lake.sql(
        "CREATE MATERIALIZED VIEW v PROPERTIES ('commit_checkpoint_interval' = '100000') AS SELECT k, v FROM t");
    String job = lake.job("v");
    assertThat(FlinkRest.checkpoints(job)).isLessThan(3);
    t.append(row(1, 1));
    assertThat(Kind.CONTINUOUS.catchUp(lake)).hasSize(3);

    lake.create("many", "(k INT)").appendAll(Collections.nCopies(1000, row(1)));
    lake.sql(
        "SET background_ddl = true; SET backfill_rate_limit = 5; CREATE MATERIALIZED VIEW busy AS SELECT k FROM many");
    String busy = lake.job("busy");
    set("barrier_interval_ms = 50");
    set("checkpoint_frequency = 6");
    Polling.until(() -> FlinkRest.checkpoints(busy) > 16);
    JsonNode history = FlinkRest.get("/jobs/" + busy + "/checkpoints").get("history");
    // A slow machine can only stretch this, and catches up on at most one.
    assertThat(
            history.at("/0/trigger_timestamp").asLong()
                - history.at("/4/trigger_timestamp").asLong())
        .isGreaterThan(2 * 300);

    t.append(row(3, 30));
    set("sink_decouple = false");
    Polling.until(() -> lake.rows("v").size() == 4);
    assertThat(lake.job("v")).isEqualTo(job);
    assertThatThrownBy(
            () -> lake.sql("ALTER MATERIALIZED VIEW v SET ('commit_checkpoint_interval' = '2')"))
        .hasMessageContaining("must be 1 while sink_decouple is false");
  }

  @Test
  void dirtyStateIsFlushedWhenFullAndAtCheckpoints() {
    lake.create("t", "(k INT, v INT)")
        .appendAll(IntStream.range(0, 100_000).mapToObj(i -> row(i * 7919 % 50_000, i)).toList());
    set("dirty_state_buffer_size = '64kb'");
    Kind.CONTINUOUS.create(
        lake, "SELECT SUM(top) FROM (SELECT MAX(v) AS top FROM t GROUP BY k) WHERE top < 50010");
    assertThat(lake.rows("v")).containsExactly(row(IntStream.range(50_000, 50_010).sum()));
    String job = lake.job("v");
    Polling.until(
        () ->
            FlinkRest.metric(job, "flushes_when_full") > 0
                && FlinkRest.metric(job, "flushes_at_checkpoint") > 0
                && FlinkRest.metric(job, "rows_in") > 100_000
                && FlinkRest.metric(job, "commits") == 1);
  }

  @Test
  void anIdleStreamingInsertMakesNoSnapshot() {
    set("barrier_interval_ms = 50");
    lake.sql(
        """
        CREATE TABLE sink (n BIGINT) WITH ('commit_checkpoint_interval' = '1');
        CREATE TEMPORARY TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '20', 'fields.n.min' = '1', 'fields.n.max' = '9')""");
    lake.start(
        "SET execution.runtime-mode = streaming; SET parallelism.default = 1; INSERT INTO sink SELECT n FROM numbers WHERE n > 9");
    JobID job =
        Lake.cluster().jobs().stream()
            .filter(each -> each.getJobName().endsWith(lake.database + ".sink"))
            .findAny()
            .orElseThrow()
            .getJobId();
    Polling.until(() -> FlinkRest.checkpoints(job.toHexString()) > 25);
    Lake.cluster().cancel(job);
    assertThat(lake.snapshots("sink")).isEmpty();
  }

  @Test
  void aStreamingInsertCommitsEachFifthCheckpointExactlyOnce() throws Exception {
    lake.sql(
        """
        CREATE TABLE sink (n BIGINT) WITH ('commit_checkpoint_interval' = '5');
        CREATE TEMPORARY TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '200', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '1600')""");
    lake.start(
        "SET execution.runtime-mode = streaming; SET parallelism.default = 1; SET restart-strategy.type = fixed-delay; INSERT INTO sink SELECT n FROM numbers");
    Polling.until(() -> lake.snapshots("sink").size() >= 2);
    Lake.cluster().embedded().orElseThrow().replaceTaskManager();
    Polling.until(() -> lake.rows("sink").size() >= 1600);
    assertThat(lake.rows("sink"))
        .containsExactlyInAnyOrderElementsOf(
            LongStream.rangeClosed(1, 1600).mapToObj(n -> row(n)).toList());
    List<Snapshot> commits = lake.snapshots("sink");
    assertThat(commits.subList(0, commits.size() - 1))
        .allSatisfy(
            commit -> {
              assertThat(
                      Long.parseLong(commit.summary().get("flink.max-committed-checkpoint-id")) % 5)
                  .isZero();
              assertThat(commit.summary()).containsEntry("added-data-files", "1");
            });
  }
}
