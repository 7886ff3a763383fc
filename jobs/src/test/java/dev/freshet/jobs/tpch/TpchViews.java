package dev.freshet.jobs.tpch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.demo.TpchQueries;
import dev.freshet.jobs.demo.TpchTables;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.catalog.Namespace;

/** Checks queries as views, after the build, after appends and after deletes. */
final class TpchViews {
  private TpchViews() {}

  static void matchDuckDb(Kind kind, int first, int last, boolean byJobs) {
    List<Integer> numbers = IntStream.rangeClosed(first, last).boxed().toList();
    try (Lake lake = new Lake()) {
      lake.sql("ALTER DATABASE " + lake.database + " SET checkpoint_frequency = 1000");
      if (byJobs) {
        lake.refreshByJobs();
      }
      new TpchTables(0.005)
          .write(
              Lake.CATALOG, Namespace.of(lake.database), TpchQueries.TABLES.toArray(String[]::new));
      Map<String, List<List<Object>>> heldBack = new TreeMap<>();
      for (String table :
          List.of("lineitem", "orders", "customer", "part", "partsupp", "supplier")) {
        heldBack.put(table, lake.rows(table).stream().filter(share(0)).toList());
        lake.writer(table).update(TableWriter.Deletion.COPY_ON_WRITE, share(0), List.of());
      }
      for (int number : numbers) {
        kind.create(lake, "q" + number, TpchQueries.text(number));
      }
      List<Consumer<String>> changes =
          List.of(
              table -> {},
              table -> lake.writer(table).appendAll(heldBack.get(table)),
              table ->
                  lake.writer(table).update(TableWriter.Deletion.POSITION, share(1), List.of()));
      for (Consumer<String> change : changes) {
        heldBack.keySet().forEach(change);
        lake.sql("FLUSH");
        for (int number : numbers) {
          if (kind == Kind.INCREMENTAL) {
            assertThat(lake.text("REFRESH MATERIALIZED VIEW q" + number))
                .isIn("INCREMENTAL", "SKIPPED");
          }
          Oracle.assertCurrent(lake, "q" + number, TpchQueries.text(number));
        }
      }
    }
  }

  /** One of twenty disjoint shares of a table's rows. */
  private static Predicate<List<Object>> share(int number) {
    return row -> Math.floorMod(row.toString().hashCode(), 20) == number;
  }
}
