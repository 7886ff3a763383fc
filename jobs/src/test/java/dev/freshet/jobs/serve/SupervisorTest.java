package dev.freshet.jobs.serve;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.diff.ManifestEntries;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.jobs.FlinkRest;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.service.Turns;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Index;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.types.Row;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SupervisorTest {
  private static final String SUMS = "SELECT k, SUM(v) AS s FROM t GROUP BY k";

  @AutoClose private final Lake lake = new Lake();
  @AutoClose private final OpenCatalogs catalogs = new OpenCatalogs();

  @Test
  void asyncViewsRefreshOnAChangeAndOnTime() {
    TableWriter t = lake.createT(2);
    lake.sql(
        "CREATE MATERIALIZED VIEW eager REFRESH ASYNC AS SELECT k, 100 / v AS x FROM t; CREATE MATERIALIZED VIEW timed REFRESH DEFERRED ASYNC EVERY (INTERVAL 1 SECOND) AS "
            + SUMS
            + "; CREATE MATERIALIZED VIEW daily REFRESH ASYNC EVERY (INTERVAL '1' DAY) AS "
            + SUMS);
    t.append(row(3, 0));
    Polling.until(
        () -> lake.rows("timed").size() == 3 && "FAILED".equals(lake.status("eager").getField(2)));
    t.update(TableWriter.Deletion.POSITION, row(3, 0)::equals, List.of(row(3, 50)));
    Polling.until(() -> lake.rows("eager").size() == 3);
    assertThat(lake.rows("daily")).hasSize(2);
    assertThat(lake.sql("SHOW REFRESH HISTORY FOR eager"))
        .extracting(row -> row.getField(1) + " " + row.getField(4))
        .startsWith("INCREMENTAL 1", "FAILED 0")
        .endsWith("FULL 2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(INTERVAL 0 MINUTE)",
        "(INTERVAL 1 FORTNIGHT)",
        "(INTERVAL -1 DAY)",
        "5 MINUTE",
        "("
      })
  void aBadIntervalGetsAnExample(String interval) {
    assertThatThrownBy(
            () ->
                lake.sql(
                    "CREATE MATERIALIZED VIEW v REFRESH ASYNC EVERY " + interval + " AS SELECT 1"))
        .hasMessageContaining("as in EVERY (INTERVAL 10 MINUTE)");
  }

  @Test
  void missedRunsCountAsOneAndFailuresBackOff() {
    Schedule restarted = new Schedule();
    assertThat(restarted.isDue(1900, 1000, 1000)).isFalse();
    assertThat(restarted.isDue(9000, 1000, 1000)).isTrue();
    restarted.started(9000);
    assertThat(restarted.isDue(9500, 1000, 1000)).isFalse();
    restarted.failed(10_000);
    restarted.failed(12_000);
    assertThat(restarted.isDue(15_000, 1000, 1000)).isFalse();
    assertThat(restarted.isDue(16_000, 1000, 1000)).isTrue();
  }

  @Test
  void anIndexIsKeptFresh() {
    TableWriter t = lake.createT(2);
    lake.sql("CREATE INDEX i ON t (v); SET freshet.index-interval = 1ms");
    t.append(row(3, 5));
    SupervisedView supervised =
        new SupervisedView(
            lake.session(), Index.of(lake.session().table(List.of("t"))).get(0).view(), catalogs);
    supervised.startRound(Runnable::run, Map.of());
    assertThat(lake.sql("SHOW INDEXES FROM t").get(0).getField(3)).isEqualTo("FRESH");
  }

  @Test
  void aRefreshTakesItsUpstreamViewsFirstAndACycleIsRefused() {
    TableWriter t = lake.createT(2);
    lake.sql(
        "CREATE MATERIALIZED VIEW a PROPERTIES ('commit_checkpoint_interval' = '100000') AS "
            + SUMS
            + "; CREATE MATERIALIZED VIEW b REFRESH MANUAL AS SELECT s FROM a WHERE k < 3; CREATE MATERIALIZED VIEW c REFRESH MANUAL AS SELECT SUM(s) AS s FROM b; CREATE MATERIALIZED VIEW d AS SELECT s + 1 FROM c");
    t.append(row(1, 5));
    assertThat(lake.text("REFRESH MATERIALIZED VIEW c")).isEqualTo("INCREMENTAL");
    assertThat(lake.sql("SHOW REFRESH HISTORY FOR b").get(0).getField(1)).isEqualTo("INCREMENTAL");
    lake.sql("FLUSH");
    assertThat(lake.rows("d")).containsExactly(row(36));
    assertThatThrownBy(() -> lake.sql("CREATE OR REPLACE MATERIALIZED VIEW a AS SELECT * FROM c"))
        .hasMessageContaining("x.a -> x.c -> x.b -> x.a".replace("x", lake.database));
  }

  @ParameterizedTest
  @EnumSource(names = {"CONTINUOUS", "INCREMENTAL"})
  void twoPathsToOneTableSeeOneSnapshotOfIt(Kind kind) {
    TableWriter t = lake.createT(2);
    lake.sql(
        "CREATE MATERIALIZED VIEW early (k, total) REFRESH MANUAL AS SELECT k, SUM(v) FROM t GROUP BY k");
    t.append(row(1, 5));
    lake.sql(
        "CREATE MATERIALIZED VIEW late REFRESH MANUAL AS SELECT * FROM t; CREATE MATERIALIZED VIEW later REFRESH MANUAL AS SELECT k, SUM(v) AS total FROM late GROUP BY k");
    kind.create(
        lake,
        "SELECT k, early.total - later.total AS gap, later.total FROM early JOIN later USING (k)");
    t.append(row(2, 1));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(1, 0, 15), row(2, 0, 21));
    assertThatThrownBy(() -> lake.sql("DROP MATERIALIZED VIEW early"))
        .hasMessageContaining("is read by [" + lake.database + ".v]");
  }

  @Test
  void theStatusPageKeepsNamesAsText() {
    lake.createT(2);
    lake.sql(
        "CREATE MATERIALIZED VIEW `<b>\"x` REFRESH MANUAL AS SELECT k, '<script>' AS s FROM t");
    Polling.until(
        () -> FlinkRest.fetch(Lake.SERVER.statusPort(), "/").contains("&lt;b&gt;&quot;x"));
    String database = "lake." + lake.database;
    for (String page :
        List.of(
            "/?q=%3Cb%3E%22x",
            "/graph?database=" + database, "/view?name=" + database + ".%3Cb%3E%22x")) {
      assertThat(FlinkRest.fetch(Lake.SERVER.statusPort(), page))
          .contains("&lt;b&gt;&quot;x")
          .doesNotContain("<script>", "<b>");
    }
    assertThat(FlinkRest.fetch(Lake.SERVER.statusPort(), "/metrics"))
        .contains(
            "freshet_view_lag_seconds{view=\"lake."
                + lake.database
                + ".<b>\\\"x\",kind=\"REFRESHED\"} 0");
  }

  @Test
  void aViewThatFailedOnARowHealsWhenTheRowIsDeleted() {
    TableWriter t = lake.createT(2);
    String query = "SELECT k, 100 / v AS x FROM t";
    Kind.CONTINUOUS.create(lake, query);
    t.append(row(3, 0));
    assertThatThrownBy(() -> lake.sql("FLUSH"))
        .hasMessageContaining("in 100 / v, for the row with k = 3, v = 0");
    SupervisedView supervised =
        new SupervisedView(lake.session(), lake.session().view(List.of("v")), catalogs);
    supervised.startRound(Runnable::run, Map.of());
    assertThat(lake.status("v").getField(2)).isEqualTo("FAILED");

    t.update(TableWriter.Deletion.POSITION, row(3, 0)::equals, List.of(row(3, 50)));
    Polling.until(
        () -> {
          supervised.startRound(Runnable::run, Map.of());
          return !"FAILED".equals(lake.status("v").getField(2));
        });
    lake.sql("FLUSH");
    Oracle.assertCurrent(lake, "v", query);
    assertThat(lake.status("v").getField(5)).isNull();
  }

  @Test
  void aViewThatCannotReadAFileSaysSoWhileItRetriesAndGoesOnWhenTheFileIsBack() throws IOException {
    TableWriter t = lake.createT(2);
    Kind.CONTINUOUS.create(lake, SUMS);
    lake.sql("ALTER MATERIALIZED VIEW v SUSPEND");
    Snapshot added = t.append(row(3, 5)).table().currentSnapshot();
    Path list = Path.of(URI.create(added.manifestListLocation()));
    Path data =
        Path.of(
            URI.create(
                SnapshotDiff.between(
                        t.table(),
                        t.table().snapshot(added.parentId()),
                        added,
                        Expressions.alwaysTrue())
                    .get(0)
                    .location()));
    Path away = list.resolveSibling("away");

    ManifestEntries.forgetAll();
    Files.move(list, away);
    lake.sql("ALTER MATERIALIZED VIEW v RESUME");
    Polling.until(
        () ->
            String.valueOf(lake.status("v").getField(5)).matches("trying again after: .*snap-.*"));
    lake.sql("ALTER MATERIALIZED VIEW v SUSPEND");
    Files.move(away, list);

    Files.move(data, away);
    lake.sql("ALTER MATERIALIZED VIEW v RESUME");
    Polling.until(() -> String.valueOf(lake.status("v").getField(5)).startsWith("a file of table"));
    Files.move(away, data);
    lake.sql("FLUSH");
    Oracle.assertCurrent(lake, "v", SUMS);
  }

  @Test
  void aRefreshThatMustWaitSaysForWhatAndCanBeCancelled() {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, SUMS);
    t.append(row(3, 5));
    lake.sql("SET 'freshet.concurrent-refreshes' = '1'");
    try (Turns.Turn unused = ViewService.get().turns().request("another view", Integer.MAX_VALUE)) {
      for (boolean cancels : List.of(true, false)) {
        lake.sql("REFRESH MATERIALIZED VIEW v WITH ASYNC MODE");
        Polling.until(() -> waiting().isPresent());
        assertThat(lake.status("v").getField(2)).isEqualTo("WAITING");
        if (cancels) {
          lake.sql("CANCEL JOB '" + waiting().orElseThrow().getField(0) + "'");
          Polling.until(() -> "STALE".equals(lake.status("v").getField(2)));
        }
      }
    }
    lake.sql("WAIT");
    Oracle.assertCurrent(lake, "v", SUMS);
  }

  private Optional<Row> waiting() {
    return lake.sql("SHOW JOBS").stream()
        .filter(job -> String.valueOf(job.getField(5)).startsWith("waiting for one of"))
        .findAny();
  }
}
