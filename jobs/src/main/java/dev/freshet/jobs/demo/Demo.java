package dev.freshet.jobs.demo;

import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.shell.Shell;
import java.io.PrintStream;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** A tour: TPC-H's query 18 as a continuous view, before and after its base tables change. */
@Internal
public final class Demo {
  /**
   * Query 18 without its {@code ORDER BY} and {@code LIMIT}, and with a threshold that most orders
   * pass.
   */
  public static final String Q18_GROUPS =
      """
      SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, SUM(l_quantity) AS quantity
      FROM customer, orders, lineitem
      WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING SUM(l_quantity) > 1)
        AND c_custkey = o_custkey AND o_orderkey = l_orderkey
      GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice""";

  public static final String Q18 =
      Q18_GROUPS + "\nORDER BY o_totalprice DESC, o_orderdate LIMIT 100";

  private static final String TOP_ROWS = "SELECT * FROM q18 ORDER BY o_totalprice DESC LIMIT 5";

  private final Server server;
  private final Shell shell;
  private final PrintStream out;

  public Demo(Server server, Shell shell, PrintStream out) {
    this.server = server;
    this.shell = shell;
    this.out = out;
  }

  public void run(double scale) {
    try (JdbcCatalog catalog = server.warehouse().connect()) {
      out.printf(
          Locale.ROOT,
          "== Making TPC-H tables with about %,d line items, in date order%n",
          Math.round(scale * 6_000_000));
      new TpchTables(scale)
          .write(catalog, Namespace.of("default"), "lineitem", "orders", "customer");

      out.println("\n== The plan. Each LocalityProvider hands on its changes in key order");
      shell.runScript("EXPLAIN CREATE MATERIALIZED VIEW q18 AS " + Q18);

      out.println("\n== The backfill");
      timed("CREATE MATERIALIZED VIEW q18 AS\n" + Q18);
      show(TOP_ROWS);

      out.println(
          "\n== Changes: all orders of January 1992 are deleted, and a large new one arrives");
      catalog
          .loadTable(TableIdentifier.of("default", "orders"))
          .newDelete()
          .deleteFromRowFilter(Expressions.lessThan("o_orderdate", "1992-02-01"))
          .commit();
      show(
          "INSERT INTO orders (o_orderkey, o_custkey, o_orderdate, o_totalprice)\nVALUES (999999999, 1, DATE '1998-08-03', 999999.99)");
      show("INSERT INTO lineitem (l_orderkey, l_quantity) VALUES (999999999, 40), (999999999, 2)");
      timed("FLUSH");
      show(TOP_ROWS);
    }
  }

  private void show(String statement) {
    out.println(statement + ";");
    shell.runScript(statement);
  }

  private void timed(String statement) {
    long start = System.nanoTime();
    show(statement);
    out.printf(Locale.ROOT, "(%.1f s)%n", (System.nanoTime() - start) / 1e9);
  }
}
