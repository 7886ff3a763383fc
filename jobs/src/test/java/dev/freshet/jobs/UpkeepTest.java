package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.upkeep.HeldSnapshots;
import dev.freshet.connectors.upkeep.Orphans;
import dev.freshet.connectors.upkeep.Upkeep;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class UpkeepTest {
  private static final String COPY = "SELECT k, v FROM t";

  @AutoClose private final Lake lake = new Lake();

  private static int files(Table table) {
    Map<String, String> summary = table.currentSnapshot().summary();
    return Integer.parseInt(summary.get("total-data-files"))
        + Integer.parseInt(summary.get("total-delete-files"));
  }

  private static void change(TableWriter t, int round) {
    t.update(
        TableWriter.Deletion.COPY_ON_WRITE,
        row -> row.get(0).equals(round / 2) && row.get(1).equals(round % 2),
        List.of(row(round, 0), row(round, 1), row(round, 2), row(-1, -1)));
  }

  @Test
  void eightySmallRefreshesLeaveFewFiles() {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, COPY);
    for (int round = 0; round < 80; round++) {
      if (round % 4 == 0) {
        change(t, round);
      } else {
        t.append(row(round, 0), row(round, 1));
      }
      lake.sql("REFRESH MATERIALIZED VIEW v");
      assertThat(files(lake.load("v"))).isLessThanOrEqualTo(30);
    }
    assertThat(lake.load("v").currentSnapshot().allManifests(t.table().io())).hasSizeLessThan(12);
    Oracle.assertCurrent(lake, "v", COPY);
  }

  @Test
  void commitsThatComeBackToBackLeaveRoomForUpkeep() {
    TableWriter t = lake.createT(2);
    lake.sql("ALTER DATABASE " + lake.database + " SET barrier_interval_ms = 50");
    lake.sql(
        "CREATE MATERIALIZED VIEW v PROPERTIES ('commit_checkpoint_interval' = '1') AS " + COPY);
    // The table never rests, so each checkpoint has a commit to make.
    for (int k = 0;
        lake.snapshots("v").stream().filter(s -> s.operation().equals("replace")).count() < 2;
        k++) {
      t.append(row(k, 0));
      assertThat(files(lake.load("v"))).isLessThan(20);
    }
    lake.sql("FLUSH");
    Oracle.assertCurrent(lake, "v", COPY);
  }

  @Test
  void aRunningViewIsCompactedAndKeepsWhatItsReaderNeeds() {
    TableWriter t = lake.createT(2);
    lake.sql(
        "CREATE MATERIALIZED VIEW v PROPERTIES ('history.expire.min-snapshots-to-keep' = '2', 'format-version' = '3') AS "
            + COPY
            + "; CREATE MATERIALIZED VIEW reader REFRESH MANUAL PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS SELECT SUM(v) FROM v");
    for (int round = 0;
        lake.snapshots("v").size() == lake.load("v").currentSnapshot().sequenceNumber();
        round++) {
      change(t, round);
      lake.sql("FLUSH");
    }
    assertThat(files(lake.load("v"))).isLessThanOrEqualTo(30);
    Oracle.assertCurrent(lake, "v", COPY);
    assertThat(lake.status("v").getField(6)).isNull();
    assertThat(lake.text("REFRESH MATERIALIZED VIEW reader")).isEqualTo("INCREMENTAL");
    Oracle.assertCurrent(lake, "reader", "SELECT SUM(v) FROM v");
  }

  @Test
  void youngSnapshotsStayIfTheTableSaysSo() {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, COPY);
    Table view = lake.load("v");
    view.updateProperties()
        .set(TableProperties.MIN_SNAPSHOTS_TO_KEEP, "1")
        .set(TableProperties.MAX_SNAPSHOT_AGE_MS, "3600000")
        .remove(ViewProperties.SNAPSHOT_ID)
        .commit();
    IntStream.range(0, 24).forEach(unused -> view.newFastAppend().commit());
    Upkeep.expire(view, Upkeep.Readers.in(Lake.CATALOG));
    assertThat(lake.snapshots("v")).hasSize(25);
    view.updateProperties().set(TableProperties.MAX_SNAPSHOT_AGE_MS, "0").commit();
    Upkeep.expire(view, Upkeep.Readers.in(Lake.CATALOG));
    assertThat(lake.snapshots("v")).hasSize(1);
  }

  @Test
  void aSnapshotStaysWhileARefreshReadsIt() {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, COPY);
    lake.sql("CREATE MATERIALIZED VIEW reader REFRESH MANUAL AS SELECT SUM(v) FROM v");
    Position read = ViewProperties.of(lake.load("reader")).position().orElseThrow();
    lake.sql("DROP MATERIALIZED VIEW reader");
    Table view = lake.load("v");
    long first = view.currentSnapshot().snapshotId();
    view.updateProperties()
        .set(TableProperties.MIN_SNAPSHOTS_TO_KEEP, "1")
        .remove(ViewProperties.SNAPSHOT_ID)
        .commit();
    try (HeldSnapshots unused = new HeldSnapshots(read)) {
      IntStream.range(0, 24).forEach(round -> view.newFastAppend().commit());
      Upkeep.expire(view, Upkeep.Readers.in(Lake.CATALOG));
      assertThat(lake.snapshots("v")).hasSize(2);
      assertThat(lake.load("v").snapshot(first)).isNotNull();
    }
    IntStream.range(0, 24).forEach(round -> view.newFastAppend().commit());
    Upkeep.expire(view, Upkeep.Readers.in(Lake.CATALOG));
    assertThat(lake.load("v").snapshot(first)).isNull();
  }

  /** The files are tiny, and their rows are 3 GB. */
  @Test
  @Tag("slow")
  void filesThatHoldMoreThanTheHeapAreMerged() {
    TableWriter t = lake.createT(2);
    String text = "REPEAT('x', 10000 + k)";
    Kind.INCREMENTAL.create(lake, "SELECT k, " + text + " AS s FROM t WHERE k >= 100");
    for (int round = 0; round < 8; round++) {
      int key = 100 + round;
      t.appendAll(IntStream.range(0, 37_500).mapToObj(v -> row(key, v)).toList());
      lake.sql("REFRESH MATERIALIZED VIEW v WITH SYNC MODE");
    }
    assertThat(lake.load("v").currentSnapshot().operation()).isEqualTo("replace");
    assertThat(lake.sql("SELECT COUNT(*) FROM v WHERE s = " + text))
        .containsExactly(Row.of(300_000L));
  }

  @Test
  void aFailedCompactionLosesNothing() throws IOException {
    TableWriter t = lake.createT(2);
    Kind.INCREMENTAL.create(lake, COPY);
    Path first =
        Path.of(
            URI.create(
                    lake.load("v")
                        .currentSnapshot()
                        .addedDataFiles(t.table().io())
                        .iterator()
                        .next()
                        .location())
                .getPath());
    Path hidden = Files.move(first, first.resolveSibling("hidden"));
    for (int round = 0; round < 9; round++) {
      t.append(row(round, 0), row(round, 1), row(round, 2));
      assertThat(lake.text("REFRESH MATERIALIZED VIEW v")).isEqualTo("INCREMENTAL");
    }
    assertThat(files(lake.load("v"))).isEqualTo(10);
    Files.move(hidden, first);
    t.append(row(0, 0));
    Kind.INCREMENTAL.catchUp(lake);
    assertThat(files(lake.load("v"))).isOne();
    Oracle.assertCurrent(lake, "v", COPY);
  }

  @Test
  void onlyOldFilesThatNothingNamesAreRemoved() throws IOException {
    lake.createT(2);
    Kind.INCREMENTAL.create(lake, COPY);
    Table view = lake.load("v");
    Path folder = Path.of(URI.create(view.location()));
    Path old = Files.createFile(folder.resolve("data/old.parquet"));
    try (Stream<Path> all = Files.walk(folder)) {
      for (Path file : all.toList()) {
        Files.setLastModifiedTime(
            file, FileTime.from(Instant.now().minus(Orphans.GRACE.multipliedBy(2))));
      }
    }
    Path recent = Files.createFile(folder.resolve("data/recent.parquet"));
    Orphans.remove(view);
    assertThat(old).doesNotExist();
    assertThat(recent).exists();
    Oracle.assertCurrent(lake, "v", COPY);
  }
}
