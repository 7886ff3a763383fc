package dev.freshet.e2e.bench;

import static java.util.stream.Collectors.joining;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.demo.TpchQueries;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Refreshes TPC-H's queries after changes like its two refresh functions: 0.1% more orders with
 * their line items, and then without the 0.1% that have the lowest keys. For a query that reads
 * neither table, the supplies change so.
 */
final class TpchRefreshes {

  private static final long NEW_KEYS = 1_000_000_000L;
  private static final List<RefreshMode> MODES = List.of(RefreshMode.FULL, RefreshMode.INCREMENTAL);

  private enum Change {
    APPEND,
    DELETE
  }

  private record Time(int query, Change change, RefreshMode mode, double seconds) {}

  private final Rig rig;
  private final Dataset data;
  private final TableEnvironment session;
  private final List<Time> times = new ArrayList<>();

  TpchRefreshes(Rig rig, Dataset data) {
    data.generateIfMissing(rig);
    this.rig = rig;
    this.data = data;
    this.session = rig.session(data.database(), "enable_materialized_view_rewrite", "false");
  }

  /** Each round makes both changes, and refreshes every view after each. */
  void run(List<Integer> queries, int rounds) throws IOException {
    reset();
    follow(queries.stream().filter(TpchRefreshes::readsOrders).toList(), rounds);
    follow(queries.stream().filter(query -> !readsOrders(query)).toList(), rounds);
  }

  private static boolean readsOrders(int query) {
    return TpchQueries.text(query).contains("orders")
        || TpchQueries.text(query).contains("lineitem");
  }

  /** Drops the views, and takes the tables back to what was generated. */
  private void reset() {
    for (int query = 1; query <= TpchQueries.COUNT; query++) {
      for (RefreshMode mode : MODES) {
        session.executeSql("DROP MATERIALIZED VIEW IF EXISTS " + view(query, mode));
      }
    }
    for (String name : TpchQueries.TABLES) {
      Table table = rig.table(data.database(), name);
      table.manageSnapshots().rollbackTo(SnapshotUtil.oldestAncestor(table).snapshotId()).commit();
    }
  }

  private static String view(int query, RefreshMode mode) {
    return "q" + query + "_" + mode.name().toLowerCase(Locale.ROOT);
  }

  private void follow(List<Integer> queries, int rounds) throws IOException {
    if (queries.isEmpty()) {
      return;
    }
    for (int query : queries) {
      for (RefreshMode mode : MODES) {
        session.executeSql(
            "CREATE MATERIALIZED VIEW %s REFRESH %s MANUAL PROPERTIES ('refresh_mode' = '%s') AS %s"
                .formatted(
                    view(query, mode),
                    mode == RefreshMode.FULL ? "DEFERRED" : "IMMEDIATE",
                    mode,
                    TpchQueries.text(query)));
      }
    }
    for (int round = 0; round < rounds; round++) {
      for (Change change : Change.values()) {
        statements(readsOrders(queries.get(0)), change, round).forEach(session::executeSql);
        for (RefreshMode mode : MODES) {
          for (int query : queries) {
            double seconds =
                UpkeepBench.seconds(
                    () -> session.executeSql("REFRESH MATERIALIZED VIEW " + view(query, mode)));
            times.add(new Time(query, change, mode, seconds));
          }
        }
      }
    }
    check(queries);
    reset();
  }

  private List<String> statements(boolean ofOrders, Change change, int round) {
    Map<String, String> keys =
        new TreeMap<>(
            ofOrders
                ? Map.of("orders", "o_orderkey", "lineitem", "l_orderkey")
                : Map.of("partsupp", "ps_partkey"));

    return keys.entrySet().stream()
        .map(
            table ->
                change == Change.DELETE
                    ? "DELETE FROM %s WHERE %s <= %d"
                        .formatted(table.getKey(), table.getValue(), share(ofOrders) * (round + 1))
                    : copies(table.getKey(), table.getValue(), ofOrders, round))
        .toList();
  }

  /** Copies the rows of one key in a thousand. A price differs, so that it ties with no other. */
  private String copies(String table, String key, boolean underNewKeys, int round) {
    String columns =
        rig.table(data.database(), table).schema().columns().stream()
            .map(Types.NestedField::name)
            .map(
                name ->
                    name.equals(key) && underNewKeys
                        ? key + " + " + (round + 1) * NEW_KEYS
                        : name.endsWith("price") ? name + " + 0.07" : name)
            .collect(joining(", "));
    long first = share(true) * (100 + round);
    String picked =
        underNewKeys
            ? "%s > %d AND %s <= %d".formatted(key, first, key, first + share(true))
            : "MOD(%s, 1001) = %d".formatted(key, round);
    return "INSERT INTO %s SELECT %s FROM %s WHERE %s".formatted(table, columns, table, picked);
  }

  private void check(List<Integer> queries) throws IOException {
    try (DuckDb duckdb = new DuckDb()) {
      data.attach(rig, duckdb);
      for (int query : queries) {
        duckdb.run("CREATE OR REPLACE TABLE wanted AS " + TpchQueries.text(query));
        for (RefreshMode mode : MODES) {
          duckdb.requireEqual(rig.table(data.database(), view(query, mode)), "FROM wanted");
        }
      }
    }
  }

  private double median(int query, Change change, RefreshMode mode) {
    return UpkeepBench.median(
        times.stream()
            .filter(time -> time.query() == query && time.change() == change && time.mode() == mode)
            .map(Time::seconds)
            .toList());
  }

  private double gain(int query, Change change) {
    return median(query, change, RefreshMode.FULL) / median(query, change, RefreshMode.INCREMENTAL);
  }

  void print(List<Integer> queries) {
    System.out.println("Median seconds   after appends           after deletes");
    System.out.println("query    FULL   INCR.   ratio    FULL   INCR.   ratio");
    for (int query : queries) {
      System.out.printf(Locale.ROOT, "%5d", query);
      for (Change change : Change.values()) {
        System.out.printf(
            Locale.ROOT,
            " %7.3f %7.3f %7.1f",
            median(query, change, RefreshMode.FULL),
            median(query, change, RefreshMode.INCREMENTAL),
            gain(query, change));
      }
      System.out.println();
    }
    for (Change change : Change.values()) {
      double[] gains =
          queries.stream().mapToDouble(query -> gain(query, change)).sorted().toArray();
      System.out.printf(
          Locale.ROOT,
          "%s, FULL / INCREMENTAL: %.2f in the geometric mean, %.2f at least%n",
          change,
          Math.exp(
              IntStream.range(0, gains.length).mapToDouble(i -> Math.log(gains[i])).sum()
                  / gains.length),
          gains[0]);
    }
  }

  /** A thousandth of the range of the orders' keys, or of the parts'. */
  private long share(boolean ofOrders) {
    return Math.round(data.scale() * (ofOrders ? 6000 : 200));
  }
}
