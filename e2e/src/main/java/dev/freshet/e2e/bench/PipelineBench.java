package dev.freshet.e2e.bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import picocli.CommandLine;

/** {@code bench pipeline}: a staging view's new filter, and ten views as a group and apart. */
@CommandLine.Command(
    name = "pipeline",
    description = "Readers of an altered view, and groups of views.",
    showDefaultValues = true)
final class PipelineBench implements Callable<Integer> {
  private static final String DATABASE = "pipeline";
  private static final String WARM_UP = "warmup";
  private static final String STAGING =
      "SELECT lo_orderkey, lo_custkey, lo_partkey, lo_year, lo_quantity, lo_revenue FROM lineorder";
  private static final List<String> READERS =
      List.of(
          "SELECT lo_year, lo_quantity, SUM(lo_revenue) AS revenue FROM staged GROUP BY lo_year, lo_quantity",
          "SELECT c_nation, p_mfgr, SUM(lo_revenue) AS revenue FROM staged JOIN customer ON lo_custkey = c_custkey"
              + " JOIN part ON lo_partkey = p_partkey GROUP BY c_nation, p_mfgr");
  private static final int VIEWS = 10;
  private static final long WRITE_MILLIS = 1700;

  @CommandLine.Option(names = "--scale", description = "1 is six million facts.")
  double scale = 1;

  @CommandLine.Option(names = "--commits", description = "Base commits for the ten views.")
  int commits = 20;

  @Override
  public Integer call() throws Exception {
    try (Rig rig = new Rig();
        DuckDb duckdb = new DuckDb()) {
      StarSchema tables = new StarSchema(rig, DATABASE, scale);
      tables.create();
      TableEnvironment session = rig.session(DATABASE);
      // The first run of each part lets the JVM compile, which would count against whichever came
      // first.
      new StarSchema(rig, WARM_UP, 0.02).create();
      alter(rig, WARM_UP, duckdb, 40);
      System.out.println(alter(rig, DATABASE, duckdb, 4));
      tenViews(rig, session, duckdb, true);
      for (boolean grouped : List.of(false, true)) {
        System.out.println(tenViews(rig, session, duckdb, grouped));
      }
    }
    return 0;
  }

  private static String alter(Rig rig, String database, DuckDb duckdb, int rounds)
      throws IOException {
    TableEnvironment session = rig.session(database);
    session.executeSql("CREATE MATERIALIZED VIEW staged REFRESH MANUAL AS " + STAGING);
    for (int i = 0; i < READERS.size(); i++) {
      session.executeSql("CREATE MATERIALIZED VIEW r" + i + " REFRESH MANUAL AS " + READERS.get(i));
    }
    double altering = 0;
    double catchUp = Double.MAX_VALUE;
    double rebuild = Double.MAX_VALUE;
    // Every other round takes the filter away again.
    for (int round = 0; round < rounds; round++) {
      String query = STAGING + (round % 2 == 0 ? " WHERE lo_custkey % 100 <> 0" : "");
      double altered =
          UpkeepBench.seconds(
              () -> session.executeSql("ALTER MATERIALIZED VIEW staged AS " + query));
      double stepped = refreshReaders(session, "");
      for (String table : List.of("staged", "customer", "part")) {
        duckdb.attach(table, rig.table(database, table));
      }
      for (int i = 0; i < READERS.size(); i++) {
        duckdb.requireEqual(rig.table(database, "r" + i), READERS.get(i));
      }
      altering = round % 2 == 0 ? altered : altering;
      catchUp = round % 2 == 0 ? Math.min(catchUp, stepped) : catchUp;
      rebuild = Math.min(rebuild, refreshReaders(session, " FORCE"));
    }
    session.executeSql("DROP MATERIALIZED VIEW staged CASCADE");
    return String.format(
        Locale.ROOT,
        "A filter drops 1%% of a staging view: ALTER %.2f s; its readers catch up in %.2f s and rebuild in %.2f s (%.1f times)",
        altering,
        catchUp,
        rebuild,
        rebuild / catchUp);
  }

  private static double refreshReaders(TableEnvironment session, String how) {
    return UpkeepBench.seconds(
        () ->
            IntStream.range(0, READERS.size())
                .forEach(i -> session.executeSql("REFRESH MATERIALIZED VIEW r" + i + how)));
  }

  private static String totals(int view) {
    return "SELECT lo_custkey %% %1$d AS part, SUM(lo_revenue) AS revenue FROM lineorder GROUP BY lo_custkey %% %1$d"
        .formatted(10 + view);
  }

  private String tenViews(Rig rig, TableEnvironment session, DuckDb duckdb, boolean grouped)
      throws Exception {
    for (int view = 0; view < VIEWS; view++) {
      session.executeSql(
          "CREATE MATERIALIZED VIEW v%d PROPERTIES (commit_checkpoint_interval = 1, parallelism = 1, 'group' = '%s') AS %s"
              .formatted(view, grouped ? "g" : "", totals(view)));
    }
    OperatingSystemMXBean system =
        (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    Table facts = rig.table(DATABASE, "lineorder");
    List<Snapshot> written = new ArrayList<>();
    long cpu = system.getProcessCpuTime();
    for (long commit = 0; commit < commits; commit++) {
      Rig.append(
          facts,
          LongStream.range(0, 1000)
              .mapToObj(
                  key ->
                      GenericRowData.of(key, 1, key, 1L, 1L, 19950101, 1995, 1, 1L, 1, key, 1L)));
      written.add(facts.currentSnapshot());
      Thread.sleep(WRITE_MILLIS);
    }
    session.executeSql("FLUSH");
    double seconds = (system.getProcessCpuTime() - cpu) / 1e9;
    List<Table> views =
        IntStream.range(0, VIEWS).mapToObj(i -> rig.table(DATABASE, "v" + i)).toList();
    List<Double> latencies =
        written.stream()
            .map(
                base ->
                    views.stream()
                        .mapToDouble(view -> FreshnessBench.secondsToReach(view, facts, base))
                        .max()
                        .orElseThrow())
            .sorted()
            .toList();
    String figures =
        String.format(
            Locale.ROOT,
            "Ten views %s: %.1f CPU seconds; base commit to the last view's commit %.2f s in the median, %.2f s at most",
            grouped ? "as a group" : "apart",
            seconds,
            latencies.get(commits / 2),
            latencies.get(commits - 1));
    duckdb.attach("lineorder", facts);
    for (int view = 0; view < VIEWS; view++) {
      duckdb.requireEqual(views.get(view), totals(view));
      session.executeSql("DROP MATERIALIZED VIEW v" + view);
    }
    return figures;
  }
}
