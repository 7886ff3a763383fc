package dev.freshet.e2e.bench;

import java.io.IOException;
import java.io.PrintStream;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;

/** The Star Schema Benchmark's 13 queries, answered with and without five roll-up views. */
final class SsbQueries {
  private static final String DATES = " JOIN dates ON lo_orderdate = d_datekey";
  private static final String CUSTOMER = " JOIN customer ON lo_custkey = c_custkey";
  private static final String SUPPLIER = " JOIN supplier ON lo_suppkey = s_suppkey";
  private static final String PART = " JOIN part ON lo_partkey = p_partkey";
  private static final String DISCOUNTED =
      "SUM(lo_extendedprice * lo_discount) AS revenue FROM lineorder" + DATES;
  private static final String BY_PART =
      "SUM(lo_revenue) AS revenue FROM lineorder" + PART + SUPPLIER + DATES;
  private static final String BY_PLACE =
      "SUM(lo_revenue) AS revenue FROM lineorder" + CUSTOMER + SUPPLIER + DATES;
  private static final String PROFIT =
      "SUM(lo_revenue - lo_supplycost) AS profit FROM lineorder"
          + CUSTOMER
          + SUPPLIER
          + PART
          + DATES;
  private static final String CITIES =
      "c_city IN ('UNITED KI1', 'UNITED KI5') AND s_city IN ('UNITED KI1', 'UNITED KI5')";
  private static final String YEARS = " AND d_year >= 1992 AND d_year <= 1997";
  private static final String AMERICA =
      "c_region = 'AMERICA' AND s_region = 'AMERICA' AND (p_mfgr = 'MFGR#1' OR p_mfgr = 'MFGR#2')";
  private static final String LATE = " AND (d_year = 1997 OR d_year = 1998)";

  private static final List<String> VIEWS =
      List.of(
          query(
              "d_year, d_yearmonthnum, d_weeknuminyear, lo_discount, lo_quantity", DISCOUNTED, ""),
          query("d_year, p_category, p_brand, s_region", BY_PART, ""),
          query(
              "d_year, d_yearmonthnum, c_region, c_nation, c_city, s_region, s_nation, s_city",
              BY_PLACE,
              ""),
          query("d_year, c_region, c_nation, s_region, s_nation, p_mfgr, p_category", PROFIT, ""),
          query("d_year, s_nation, s_city, p_category, p_brand", PROFIT, "c_region = 'AMERICA'"));

  private static final List<String> QUERIES =
      List.of(
          query(
              "", DISCOUNTED, "d_year = 1993 AND lo_discount BETWEEN 1 AND 3 AND lo_quantity < 25"),
          query(
              "",
              DISCOUNTED,
              "d_yearmonthnum = 199401 AND lo_discount BETWEEN 4 AND 6 AND lo_quantity BETWEEN 26 AND 35"),
          query(
              "",
              DISCOUNTED,
              "d_weeknuminyear = 6 AND d_year = 1994 AND lo_discount BETWEEN 5 AND 7 AND lo_quantity BETWEEN 26 AND 35"),
          query("d_year, p_brand", BY_PART, "p_category = 'MFGR#12' AND s_region = 'AMERICA'"),
          query(
              "d_year, p_brand",
              BY_PART,
              "p_brand BETWEEN 'MFGR#2221' AND 'MFGR#2228' AND s_region = 'ASIA'"),
          query("d_year, p_brand", BY_PART, "p_brand = 'MFGR#2239' AND s_region = 'EUROPE'"),
          query(
              "c_nation, s_nation, d_year",
              BY_PLACE,
              "c_region = 'ASIA' AND s_region = 'ASIA'" + YEARS),
          query(
              "c_city, s_city, d_year",
              BY_PLACE,
              "c_nation = 'UNITED STATES' AND s_nation = 'UNITED STATES'" + YEARS),
          query("c_city, s_city, d_year", BY_PLACE, CITIES + YEARS),
          query("c_city, s_city, d_year", BY_PLACE, CITIES + " AND d_yearmonthnum = 199712"),
          query("d_year, c_nation", PROFIT, AMERICA),
          query("d_year, s_nation, p_category", PROFIT, AMERICA + LATE),
          query(
              "d_year, s_city, p_brand",
              PROFIT,
              "c_region = 'AMERICA' AND s_nation = 'UNITED STATES' AND p_category = 'MFGR#14'"
                  + LATE));

  private SsbQueries() {}

  private static String query(String groups, String measure, String filter) {
    return "SELECT "
        + (groups.isEmpty() ? "" : groups + ", ")
        + measure
        + (filter.isEmpty() ? "" : " WHERE " + filter)
        + (groups.isEmpty() ? "" : " GROUP BY " + groups);
  }

  static void createViews(Rig rig, String database, PrintStream out) {
    TableEnvironment on = rig.session(database);
    for (int i = 0; i < VIEWS.size(); i++) {
      String create = "CREATE MATERIALIZED VIEW rollup" + i + " REFRESH MANUAL AS " + VIEWS.get(i);
      out.printf(
          Locale.ROOT,
          "roll-up %d: built in %.1f s, %s rows%n",
          i + 1,
          UpkeepBench.seconds(() -> on.executeSql(create)),
          rig.table(database, "rollup" + i).currentSnapshot().summary().get("total-records"));
    }
  }

  static void dropViews(Rig rig, String database) {
    for (int i = 0; i < VIEWS.size(); i++) {
      rig.session(database).executeSql("DROP MATERIALIZED VIEW rollup" + i);
    }
  }

  static void measure(Rig rig, String database, DuckDb duckdb, PrintStream out) throws IOException {
    TableEnvironment on = rig.session(database);
    TableEnvironment off = rig.session(database, "enable_materialized_view_rewrite", "false");
    double logs = 0;
    for (int i = 0; i < QUERIES.size(); i++) {
      String query = QUERIES.get(i);
      Set<Row> with = new HashSet<>();
      Set<Row> without = new HashSet<>();
      double fast =
          UpkeepBench.seconds(() -> on.executeSql(query).collect().forEachRemaining(with::add));
      double slow =
          UpkeepBench.seconds(() -> off.executeSql(query).collect().forEachRemaining(without::add));
      if (!with.equals(without)) {
        throw new IllegalStateException("Rewrite changes the result of " + query);
      }
      logs += Math.log(slow / fast);
      out.printf(
          Locale.ROOT,
          "query %2d: %6.2f s without rewrite, %5.2f s with, %5.2f s in DuckDB; the same %d rows%n",
          i + 1,
          slow,
          fast,
          duckdb.time(query),
          with.size());
    }
    out.printf(
        Locale.ROOT,
        "without rewrite / with, geometric mean: %.1f%n",
        Math.exp(logs / QUERIES.size()));
  }
}
