package dev.freshet.e2e.bench;

import static java.util.stream.Collectors.joining;

import dev.freshet.jobs.demo.TpchTables;
import dev.freshet.operators.change.Counter;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.UUID;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;

/**
 * Runs one query in a database as a view or as a stock Flink job. Stock Flink's results are
 * discarded; a view's are committed and checked.
 */
final class Backfills {
  /**
   * The seconds that a run took, or the cap at which it was stopped. A view has DuckDB's seconds
   * too, and what its job counted.
   */
  record Run(
      double seconds, boolean capped, double duckdb, Map<String, Object> counters, long peakBytes) {
    Run(double seconds, boolean capped) {
      this(seconds, capped, Double.NaN, Map.of(), 0);
    }

    @Override
    public String toString() {
      String time = String.format(Locale.ROOT, "%s%6.1f s", capped ? "over" : "    ", seconds);
      return counters.isEmpty()
          ? time
          : String.format(
              Locale.ROOT,
              "%s; matches DuckDB, which takes %.2f s; %,d state reads; MB shuffled %d, spilled %d, written to state %d; peak %.2f GB",
              time,
              duckdb,
              Counter.STATE_READS.in(counters),
              Counter.BYTES_SHUFFLED.in(counters) >> 20,
              Counter.BYTES_SPILLED.in(counters) >> 20,
              Counter.STATE_BYTES_WRITTEN.in(counters) >> 20,
              peakBytes / 1e9);
    }

    String over(Run other) {
      return String.format(
          Locale.ROOT,
          "%s%.2f",
          capped ? "over " : other.capped ? "under " : "",
          seconds / other.seconds);
    }
  }

  private final Rig rig;
  private final String database;
  private final List<String> tables;

  /** Makes the TPC-H tables of the given names. */
  Backfills(Rig rig, String database, double scale, String... tables) {
    this.rig = rig;
    this.database = database;
    this.tables = List.of(tables);
    rig.session(database);
    new TpchTables(scale).write(rig.catalog, Namespace.of(database), tables);
  }

  Backfills(Rig rig, Dataset data) {
    this.rig = rig;
    this.database = data.database();
    this.tables = data.family().tables;
    data.generateIfMissing(rig);
  }

  TableEnvironment session(String... settings) {
    return rig.session(database, settings);
  }

  Table table(String name) {
    return rig.table(database, name);
  }

  DuckDb duckdb() throws IOException {
    DuckDb duckdb = new DuckDb();
    for (String table : tables) {
      duckdb.attach(table, table(table));
    }
    return duckdb;
  }

  Run view(String query, double cap, String... settings) throws Exception {
    TableEnvironment session = session(settings);
    Rig.resetPeakMemory();
    OptionalDouble time = rig.time(session, "CREATE MATERIALIZED VIEW v AS " + query, cap);
    long peak = Rig.recentPeakBytes();
    Run run = new Run(cap, true);
    if (time.isPresent()) {
      Map<String, Object> counters = rig.counters(table("v"));
      try (DuckDb duckdb = duckdb()) {
        duckdb.requireEqual(table("v"), query);
        run = new Run(time.getAsDouble(), false, duckdb.timeWriting(query), counters, peak);
      }
    }
    session.executeSql("DROP MATERIALIZED VIEW IF EXISTS v");
    return run;
  }

  Run batch(String query, double cap) throws Exception {
    return stock(query, cap, session("enable_materialized_view_rewrite", "false"));
  }

  Run streaming(String query, boolean miniBatch, double cap) throws Exception {
    return stock(
        query,
        cap,
        session(
            "execution.runtime-mode",
            "streaming",
            "state.backend.type",
            "rocksdb",
            "pipeline.object-reuse",
            "true",
            "table.exec.mini-batch.enabled",
            Boolean.toString(miniBatch),
            "table.exec.mini-batch.allow-latency",
            "1 s",
            "table.exec.mini-batch.size",
            "100000"));
  }

  private Run stock(String query, double cap, TableEnvironment session) throws Exception {
    session.getConfig().set("table.exec.iceberg.infer-source-parallelism", "false");
    String columns =
        session.sqlQuery(query).getResolvedSchema().getColumnDataTypes().stream()
            .map(type -> "c" + UUID.randomUUID().toString().substring(0, 8) + " " + type.nullable())
            .collect(joining(", "));
    OptionalDouble time =
        rig.time(
            session,
            "SET table.dml-sync = true; CREATE TEMPORARY TABLE discard ("
                + columns
                + ") WITH ('connector' = 'blackhole'); INSERT INTO discard "
                + query,
            cap);
    return new Run(time.orElse(cap), time.isEmpty());
  }
}
