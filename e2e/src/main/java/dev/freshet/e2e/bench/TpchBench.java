package dev.freshet.e2e.bench;

import dev.freshet.jobs.demo.TpchQueries;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/**
 * {@code bench tpch}: for each query, the backfill against Flink's batch job, and a refresh after a
 * small change against a full one.
 */
@CommandLine.Command(
    name = "tpch",
    description = "Backfills and refreshes of TPC-H's 22 queries.",
    showDefaultValues = true)
final class TpchBench implements Callable<Integer> {
  private static final double HOUR = 3600;
  private static final double WARM_UP_SCALE = 0.1;
  private static final int WARM_UP_ROUNDS = 8;
  private static final int ROUNDS = 3;

  @CommandLine.Option(names = "--scale", description = "TPC-H's scale factor.")
  double scale = 1;

  @CommandLine.Option(
      names = "--queries",
      split = ",",
      description = "Which to run. Default: all.",
      showDefaultValue = CommandLine.Help.Visibility.NEVER)
  List<Integer> queries = IntStream.rangeClosed(1, TpchQueries.COUNT).boxed().toList();

  @CommandLine.Option(
      names = "--refreshes-only",
      description = "Leave out the batch jobs and backfills.")
  boolean refreshesOnly;

  @CommandLine.Option(
      names = "--date-order",
      description =
          "Refresh over orders and line items in date order, where a delete by key is scattered.")
  boolean dateOrder;

  @CommandLine.Option(
      names = "--warehouse",
      description = "A folder that keeps the generated tables for the next run.")
  @Nullable Path warehouse;

  @Override
  public Integer call() throws Exception {
    try (Rig rig = new Rig(warehouse)) {
      System.out.printf(
          "TPC-H at scale %s, on %d cores%n", scale, Runtime.getRuntime().availableProcessors());
      if (!refreshesOnly) {
        backfills(rig);
      }
      Dataset.Family tables = dateOrder ? Dataset.Family.TPCH : Dataset.Family.TPCH_BY_KEY;
      new TpchRefreshes(rig, new Dataset(tables, WARM_UP_SCALE)).run(queries, WARM_UP_ROUNDS);
      TpchRefreshes refreshes = new TpchRefreshes(rig, new Dataset(tables, scale));
      refreshes.run(queries, ROUNDS);
      refreshes.print(queries);
    }
    System.out.println("Peak memory of the process: " + Rig.peakMemory());
    return 0;
  }

  private void backfills(Rig rig) throws Exception {
    Backfills tpch = new Backfills(rig, new Dataset(Dataset.Family.TPCH, scale));
    System.out.println("query   batch backfill");
    for (int number : queries) {
      String query = TpchQueries.text(number);
      System.out.printf(
          Locale.ROOT,
          "%5d %7.1f %8.1f%n",
          number,
          tpch.batch(query, HOUR).seconds(),
          tpch.view(query, HOUR).seconds());
    }
  }
}
