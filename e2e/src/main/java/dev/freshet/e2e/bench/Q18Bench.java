package dev.freshet.e2e.bench;

import dev.freshet.jobs.demo.Demo;
import dev.freshet.jobs.demo.TpchTables;
import dev.freshet.operators.change.Counter;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.concurrent.Callable;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import picocli.CommandLine;

/** {@code bench q18}: the backfill of TPC-H's query 18 against stock Flink and DuckDB. */
@CommandLine.Command(
    name = "q18",
    description = "The backfill of TPC-H's query 18.",
    showDefaultValues = true)
final class Q18Bench implements Callable<Integer> {
  /**
   * What can be measured. Stock Flink's results are discarded, and Freshet's are committed and
   * checked.
   */
  enum Peer {
    BATCH,
    PROVIDERS,
    NO_PROVIDERS,
    STREAMING,
    DUCKDB
  }

  private static final String[] TABLES = {"lineitem", "orders", "customer"};
  private static final String DISCARD =
      "CREATE TEMPORARY TABLE discard (a STRING, b BIGINT, c BIGINT, d DATE, e DECIMAL(15, 2), f DECIMAL(38, 2)) WITH ('connector' = 'blackhole'); INSERT INTO discard ";

  @CommandLine.Option(names = "--scale", description = "TPC-H's scale factor.")
  double scale = 1;

  @CommandLine.Option(names = "--no-limit", description = "Leaves out ORDER BY and LIMIT.")
  boolean noLimit;

  @CommandLine.Option(
      names = "--cap",
      paramLabel = "SECONDS",
      description = "The longest that one run may take.")
  long cap = 300;

  @CommandLine.Option(names = "--peers", split = ",", description = "What to run.")
  List<Peer> peers = List.of(Peer.values());

  @Override
  public Integer call() throws Exception {
    try (Rig rig = new Rig();
        DuckDb duckdb = new DuckDb()) {
      for (String database : List.of("warmup", "tpch")) {
        rig.session(database);
        new TpchTables(database.equals("tpch") ? scale : Math.min(scale, 0.03))
            .write(rig.catalog, Namespace.of(database), TABLES);
        for (String table : TABLES) {
          duckdb.attach(table, rig.table(database, table));
        }
        if (database.equals("tpch")) {
          report(rig, duckdb, database);
        } else {
          run(Peer.BATCH, rig, duckdb, database, new StringBuilder());
          run(Peer.PROVIDERS, rig, duckdb, database, new StringBuilder());
        }
      }
    }
    return 0;
  }

  private void report(Rig rig, DuckDb duckdb, String database) throws Exception {
    System.out.printf(
        "q18%s at scale %s, on %d cores%n",
        noLimit ? " without ORDER BY and LIMIT" : "",
        scale,
        Runtime.getRuntime().availableProcessors());
    Map<Peer, OptionalDouble> seconds = new EnumMap<>(Peer.class);
    for (Peer peer : peers) {
      StringBuilder notes = new StringBuilder();
      OptionalDouble time = run(peer, rig, duckdb, database, notes);
      seconds.put(peer, time);
      System.out.printf(
          Locale.ROOT,
          "%-38s %16s  %s%n",
          label(peer),
          time.isPresent()
              ? String.format(Locale.ROOT, "%.1f s", time.getAsDouble())
              : "capped at " + cap + " s",
          notes);
    }
    ratio(seconds, Peer.PROVIDERS, Peer.BATCH);
    ratio(seconds, Peer.NO_PROVIDERS, Peer.PROVIDERS);
    ratio(seconds, Peer.STREAMING, Peer.PROVIDERS);
    System.out.println("Peak memory of the process: " + Rig.peakMemory());
  }

  private void ratio(Map<Peer, OptionalDouble> seconds, Peer slow, Peer fast) {
    OptionalDouble top = seconds.get(slow);
    OptionalDouble bottom = seconds.get(fast);
    if (top != null && bottom != null && bottom.isPresent()) {
      System.out.printf(
          Locale.ROOT,
          "%s / %s: %s%.2f%n",
          label(slow),
          label(fast),
          top.isPresent() ? "" : "over ",
          top.orElse((double) cap) / bottom.getAsDouble());
    }
  }

  private static String label(Peer peer) {
    return switch (peer) {
      case BATCH -> "Stock Flink batch";
      case PROVIDERS -> "Freshet with providers";
      case NO_PROVIDERS -> "Freshet without providers";
      case STREAMING -> "Stock Flink streaming, mini-batch";
      case DUCKDB -> "DuckDB";
    };
  }

  private OptionalDouble run(
      Peer peer, Rig rig, DuckDb duckdb, String database, StringBuilder notes) throws Exception {
    String query = noLimit ? Demo.Q18_GROUPS : Demo.Q18;
    return switch (peer) {
      case DUCKDB -> OptionalDouble.of(duckdb.time(query));
      case BATCH ->
          rig.time(
              rig.session(database, "table.exec.iceberg.infer-source-parallelism", "false"),
              DISCARD + query,
              cap);
      case STREAMING ->
          rig.time(
              rig.session(
                  database,
                  "execution.runtime-mode",
                  "streaming",
                  "state.backend.type",
                  "rocksdb",
                  "pipeline.object-reuse",
                  "true",
                  "table.exec.iceberg.infer-source-parallelism",
                  "false",
                  "table.exec.mini-batch.enabled",
                  "true",
                  "table.exec.mini-batch.allow-latency",
                  "1 s",
                  "table.exec.mini-batch.size",
                  "100000"),
              DISCARD + query,
              cap);
      case PROVIDERS, NO_PROVIDERS -> {
        TableEnvironment session =
            rig.session(
                database, "enable_locality_backfill", Boolean.toString(peer == Peer.PROVIDERS));
        OptionalDouble time = rig.time(session, "CREATE MATERIALIZED VIEW q18 AS " + query, cap);
        if (time.isPresent()) {
          Table view = rig.table(database, "q18");
          duckdb.requireEqual(view, query);
          Map<String, Object> counters = rig.counters(view);
          notes.append(
              String.format(
                  Locale.ROOT,
                  "matches DuckDB; %,d state reads; MB shuffled %d, spilled %d, written to state %d",
                  Counter.STATE_READS.in(counters),
                  Counter.BYTES_SHUFFLED.in(counters) >> 20,
                  Counter.BYTES_SPILLED.in(counters) >> 20,
                  Counter.STATE_BYTES_WRITTEN.in(counters) >> 20));
          session.executeSql("DROP MATERIALIZED VIEW q18");
        }
        yield time;
      }
    };
  }
}
