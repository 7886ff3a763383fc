package dev.freshet.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.iceberg.Table;
import picocli.CommandLine;

/**
 * {@code bench tpcds}: which of TPC-DS's queries are maintained, and whether their rows are right.
 */
@CommandLine.Command(
    name = "tpcds",
    description = "Tries TPC-DS's 99 queries as both kinds of view.",
    showDefaultValues = true)
final class TpcdsTrial implements Callable<Integer> {
  private static final Set<Integer> IN_TWO_PARTS = Set.of(14, 23, 24, 39);
  private static final Pattern LIMIT = Pattern.compile("(?i)LIMIT 100\\s*$");
  private static final Pattern OUTSIDE_QUOTES = Pattern.compile("'[^']*'|([A-Z]+)");
  private static final String WRONG = "WRONG";
  private static final Map<String, String> KINDS =
      new TreeMap<>(
          Map.of(
              "continuous",
              "",
              "incremental",
              "REFRESH MANUAL PROPERTIES ('refresh_mode' = 'INCREMENTAL')"));

  @CommandLine.Option(names = "--scale", description = "TPC-DS's scale factor.")
  double scale = 0.01;

  @CommandLine.Option(
      names = "--queries",
      split = ",",
      description = "Which to run, such as 3,14a. Default: all.",
      showDefaultValue = CommandLine.Help.Visibility.NEVER)
  List<String> queries =
      IntStream.rangeClosed(1, 99)
          .boxed()
          .flatMap(
              number ->
                  IN_TWO_PARTS.contains(number)
                      ? Stream.of(number + "a", number + "b")
                      : Stream.of(number.toString()))
          .toList();

  @Override
  public Integer call() throws IOException {
    boolean wrong = false;
    try (Rig rig = new Rig();
        DuckDb duckdb = new DuckDb()) {
      TableEnvironment session = rig.session("tpcds", "parallelism.default", "1");
      session.executeSql("ALTER DATABASE tpcds SET checkpoint_frequency = 1000");
      TpcdsTables tpcds = new TpcdsTables(rig.catalog, "tpcds", scale);
      for (String name : queries) {
        long start = System.nanoTime();
        String query = text(name);
        Map<String, String> outcomes = new TreeMap<>();
        KINDS.forEach(
            (kind, clause) ->
                attempt(
                        session,
                        "CREATE MATERIALIZED VIEW " + kind + "_view " + clause + " AS " + query)
                    .ifPresent(error -> outcomes.put(kind, error)));
        tpcds.change();
        for (Map.Entry<String, Table> table : tpcds.tables.entrySet()) {
          duckdb.attach(table.getKey(), table.getValue());
        }
        for (String kind : KINDS.keySet()) {
          if (!outcomes.containsKey(kind)) {
            Optional<String> error =
                attempt(
                    session,
                    kind.equals("continuous")
                        ? "FLUSH"
                        : "REFRESH MATERIALIZED VIEW incremental_view");
            outcomes.put(
                kind,
                error.isPresent()
                    ? error.get()
                    : judge(duckdb, rig.table("tpcds", kind + "_view"), query.replace('`', '"')));
          }
          session.executeSql("DROP MATERIALIZED VIEW IF EXISTS " + kind + "_view");
        }
        System.out.printf(
            Locale.ROOT, "q%-3s %5.1f s %s%n", name, (System.nanoTime() - start) / 1e9, outcomes);
        wrong |= outcomes.containsValue(WRONG);
      }
    }
    return wrong ? 1 : 0;
  }

  private static Optional<String> attempt(TableEnvironment session, String statement) {
    try {
      session.executeSql(statement);
      return Optional.empty();
    } catch (RuntimeException e) {
      return Optional.of(String.valueOf(e.getMessage()).replace('\n', ' '));
    }
  }

  private static String judge(DuckDb duckdb, Table view, String query) {
    try {
      if (duckdb.isClose(view, query)) {
        return duckdb.count("result") + " rows match";
      }
      Matcher limit = LIMIT.matcher(query);
      return limit.find() && duckdb.isPartOf(view, limit.replaceFirst(""), 100)
          ? "100 rows match the query without its limit"
          : WRONG;
    } catch (IOException e) {
      return "not judged: " + e.getMessage();
    }
  }

  /** Spark's text of a query, with intervals and names as Flink and the generator spell them. */
  private static String text(String name) throws IOException {
    try (InputStream in =
        requireNonNull(
            TpcdsTrial.class.getResourceAsStream("/tpcds/q" + name + ".sql"), "no query " + name)) {
      String text =
          new String(in.readAllBytes(), UTF_8)
              .replaceAll("--.*", "")
              .replaceAll("(?i)interval (\\d+) days?", "INTERVAL '$1' DAY");
      // Spark ignores the case of names, and Flink does not.
      return OUTSIDE_QUOTES
          .matcher(text)
          .replaceAll(word -> word.group(1) == null ? "$0" : word.group(1).toLowerCase(Locale.ROOT))
          .replaceAll("\\b(returns|year|at|results)\\b", "$1_")
          .replaceAll("c_last_review_date\\b", "c_last_review_date_sk")
          // DuckDB finds these two ambiguous.
          .replace("order by item_id, ss_item_rev", "order by ss_items.item_id, ss_item_rev")
          .replace("w_warehouse_name, d_week_seq", "w_warehouse_name, d1.d_week_seq")
          .strip();
    }
  }
}
