package dev.freshet.e2e.bench;

import dev.freshet.connectors.catalog.RemoteTables;
import dev.freshet.connectors.diff.DeletedPositions;
import dev.freshet.connectors.diff.ManifestEntries;
import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.jobs.demo.Demo;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** {@code bench storage}: what it costs that object storage is slow to answer. */
@CommandLine.Command(
    name = "storage",
    description = "A first build and a small refresh of TPC-H's query 18, on slow storage.",
    showDefaultValues = true)
final class StorageBench implements Callable<Integer> {
  private static final int ORDERS = 100;

  @CommandLine.Option(names = "--scale", description = "TPC-H's scale factor.")
  double scale = 1;

  @CommandLine.Option(names = "--delay", description = "The milliseconds that a request waits.")
  long delay = 30;

  @CommandLine.Option(names = "--runs", description = "Each time is the best of this many.")
  int runs = 3;

  @CommandLine.Option(names = "--warehouse", description = "A folder that keeps the tables.")
  @Nullable Path warehouse;

  private record Run(double seconds, Map<String, Long> requests) {
    static Run of(TableEnvironment session, String statement, long delay) {
      RemoteFiles.takeCounts();
      RemoteFiles.delayMillis = delay;
      double seconds = UpkeepBench.seconds(() -> session.executeSql(statement));
      RemoteFiles.delayMillis = 0;
      return new Run(seconds, RemoteFiles.takeCounts());
    }

    Run orBetter(@Nullable Run other) {
      return other != null && other.seconds < seconds ? other : this;
    }

    @Override
    public String toString() {
      return String.format(Locale.ROOT, "%.2f s, requests %s", seconds, requests);
    }
  }

  @Override
  public Integer call() throws Exception {
    Dataset data = new Dataset(Dataset.Family.Q18, scale);
    try (Rig rig = new Rig(warehouse, Rig.REMOTE);
        DuckDb duckdb = new DuckDb()) {
      data.generateIfMissing(rig);
      Dataset.dropViews(rig);
      TableEnvironment session = rig.session(data.database());
      List<Long> delays = List.of(0L, delay);
      Run[] builds = new Run[2];
      Run[] refreshes = new Run[2];
      for (int run = 0; run < 2 * runs; run++) {
        int side = run % 2;
        ParquetFile.forgetFooters();
        ManifestEntries.forgetAll();
        DeletedPositions.forgetAll();
        ParquetFile.forgetRecentBytes();
        RemoteTables.forgetSmallFiles();
        builds[side] = Run.of(session, create(), delays.get(side)).orBetter(builds[side]);
        Table lineitem = rig.table(data.database(), "lineitem");
        long before = lineitem.currentSnapshot().snapshotId();
        try {
          session.executeSql(
              "INSERT INTO lineitem SELECT * FROM lineitem WHERE l_orderkey <= " + 4 * ORDERS);
          ParquetFile.forgetRecentBytes();
          refreshes[side] =
              Run.of(session, "REFRESH MATERIALIZED VIEW " + Dataset.VIEW, delays.get(side))
                  .orBetter(refreshes[side]);
          data.attach(rig, duckdb);
          duckdb.requireEqual(rig.table(data.database(), Dataset.VIEW), Demo.Q18);
        } finally {
          session.executeSql("DROP MATERIALIZED VIEW " + Dataset.VIEW);
          lineitem.refresh();
          lineitem.manageSnapshots().rollbackTo(before).commit();
        }
      }
      for (int side = 0; side < 2; side++) {
        System.out.printf("%3d ms, first build: %s%n", delays.get(side), builds[side]);
        System.out.printf("%3d ms, refresh:     %s%n", delays.get(side), refreshes[side]);
      }
      System.out.printf(
          Locale.ROOT, "First build, slow / quick: %.2f%n", builds[1].seconds / builds[0].seconds);
    }
    return 0;
  }

  private static String create() {
    return "CREATE MATERIALIZED VIEW "
        + Dataset.VIEW
        + " REFRESH MANUAL PROPERTIES ('refresh_mode' = 'INCREMENTAL') AS "
        + Demo.Q18;
  }
}
