package dev.freshet.e2e.bench;

import static dev.freshet.e2e.bench.UpkeepBench.median;

import java.io.IOException;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableEnvironment;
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
  private static final int IN_A_ROW = 20;
  private static final String STAGING =
      "SELECT lo_orderkey, lo_custkey, lo_partkey, lo_year, lo_quantity, lo_revenue FROM lineorder";
  private static final List<String> READERS =
      List.of(
          "SELECT lo_year, lo_quantity, SUM(lo_revenue) AS revenue FROM staged GROUP BY lo_year, lo_quantity",
          "SELECT c_nation, p_mfgr, SUM(lo_revenue) AS revenue FROM staged JOIN customer ON lo_custkey = c_custkey"
              + " JOIN part ON lo_partkey = p_partkey GROUP BY c_nation, p_mfgr");

  @CommandLine.Option(names = "--scale", description = "1 is six million facts.")
  double scale = 1;

  @CommandLine.Option(names = "--commits", description = "Base commits for the ten views.")
  int commits = 20;

  /** What is measured. */
  enum Part {
    ALTER,
    GROUP
  }

  @CommandLine.Option(names = "--parts", split = ",", description = "What to run.")
  Set<Part> parts = EnumSet.allOf(Part.class);

  /**
   * The median seconds of a new filter, of its readers' catching up, and of their rebuild.
   *
   * @param inARow each catching up of a series with no rebuild between, which pays for the work
   *     that a single one puts off
   */
  private record Times(
      double altering, double catchUp, double rebuild, DoubleSummaryStatistics inARow) {}

  @Override
  public Integer call() throws Exception {
    try (Rig rig = new Rig();
        DuckDb duckdb = new DuckDb()) {
      new StarSchema(rig, DATABASE, scale).create();
      if (parts.contains(Part.ALTER)) {
        new StarSchema(rig, WARM_UP, 0.02).create();
        for (boolean areContinuous : List.of(false, true)) {
          // This lets the JVM compile.
          alter(rig, WARM_UP, duckdb, areContinuous, areContinuous ? 20 : 200);
          Times times = alter(rig, DATABASE, duckdb, areContinuous, areContinuous ? 10 : 42);
          System.out.printf(
              Locale.ROOT,
              "A filter drops 1%% of a staging view: ALTER %.2f s; its %s readers catch up in %.3f s and rebuild in %.3f s (%.1f times)%n",
              times.altering(),
              areContinuous ? "continuous" : "refreshed",
              times.catchUp(),
              times.rebuild(),
              times.rebuild() / times.catchUp());
          System.out.printf(
              Locale.ROOT,
              "  %d such filters in a row: %.3f s in the mean (%.1f times), and %.3f s at most%n",
              IN_A_ROW,
              times.inARow().getAverage(),
              times.rebuild() / times.inARow().getAverage(),
              times.inARow().getMax());
        }
      }
      if (parts.contains(Part.GROUP)) {
        new TenViews(rig, DATABASE, commits).measure(duckdb);
      }
    }
    return 0;
  }

  /** Continuous readers are timed from the staging view's commit, by the times of their own. */
  private static Times alter(
      Rig rig, String database, DuckDb duckdb, boolean areContinuous, int rounds)
      throws IOException {
    TableEnvironment session = rig.session(database);
    session.executeSql("CREATE MATERIALIZED VIEW staged REFRESH MANUAL AS " + STAGING);
    for (int i = 0; i < READERS.size(); i++) {
      session.executeSql(
          "CREATE MATERIALIZED VIEW r"
              + i
              + (areContinuous ? "" : " REFRESH MANUAL")
              + " AS "
              + READERS.get(i));
    }
    List<TableEnvironment> sessions =
        READERS.stream().map(unused -> rig.session(database)).toList();
    DoubleSupplier catchesUp =
        () -> areContinuous ? flushReaders(rig, session, database) : refreshReaders(sessions, "");
    List<Double> altering = new ArrayList<>();
    List<Double> catchUp = new ArrayList<>();
    List<Double> rebuild = new ArrayList<>();
    // Every other round takes the filter away again.
    for (int round = 0; round < rounds; round++) {
      String query = STAGING + (round % 2 == 0 ? " WHERE lo_custkey % 100 <> 0" : "");
      double altered = alterTo(session, query);
      double stepped = catchesUp.getAsDouble();
      requireRight(rig, database, duckdb);
      if (round % 2 == 0) {
        altering.add(altered);
        catchUp.add(stepped);
      }
      rebuild.add(refreshReaders(sessions, " FORCE"));
    }
    DoubleSummaryStatistics inARow = new DoubleSummaryStatistics();
    for (int percent = 1; percent <= IN_A_ROW; percent++) {
      alterTo(session, STAGING + " WHERE lo_custkey % 100 >= " + percent);
      inARow.accept(catchesUp.getAsDouble());
    }
    requireRight(rig, database, duckdb);
    session.executeSql("DROP MATERIALIZED VIEW staged CASCADE");
    return new Times(median(altering), median(catchUp), median(rebuild), inARow);
  }

  private static double alterTo(TableEnvironment session, String query) {
    return UpkeepBench.seconds(
        () -> session.executeSql("ALTER MATERIALIZED VIEW staged AS " + query));
  }

  private static void requireRight(Rig rig, String database, DuckDb duckdb) throws IOException {
    for (String table : List.of("staged", "customer", "part")) {
      duckdb.attach(table, rig.table(database, table));
    }
    for (int i = 0; i < READERS.size(); i++) {
      duckdb.requireEqual(rig.table(database, "r" + i), READERS.get(i));
    }
  }

  private static double flushReaders(Rig rig, TableEnvironment session, String database) {
    session.executeSql("FLUSH");
    Table staged = rig.table(database, "staged");
    return IntStream.range(0, READERS.size())
        .mapToDouble(
            i ->
                FreshnessBench.secondsToReach(
                    rig.table(database, "r" + i), staged, staged.currentSnapshot()))
        .max()
        .orElseThrow();
  }

  /** All at once, as continuous readers follow a change, and as a schedule would refresh them. */
  private static double refreshReaders(List<TableEnvironment> sessions, String how) {
    return UpkeepBench.seconds(
        () ->
            IntStream.range(0, READERS.size())
                .parallel()
                .forEach(i -> sessions.get(i).executeSql("REFRESH MATERIALIZED VIEW r" + i + how)));
  }
}
