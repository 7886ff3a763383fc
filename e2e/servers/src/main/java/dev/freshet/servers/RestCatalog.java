package dev.freshet.servers;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/** Iceberg's REST servlet on loopback, over a catalog in SQLite. */
final class RestCatalog {
  private RestCatalog() {}

  /** Takes the catalog's file, the warehouse, the port, and further options as keys and values. */
  public static void main(String[] args) throws Exception {
    Map<String, String> options =
        new HashMap<>(
            Map.of(
                "uri",
                "jdbc:sqlite:" + args[0],
                "jdbc.schema-version",
                "V1",
                "jdbc.busy_timeout",
                "60000",
                "warehouse",
                args[1]));
    for (int i = 3; i < args.length; i += 2) {
      options.put(args[i], args[i + 1]);
    }
    try (JdbcCatalog catalog = new JdbcCatalog()) {
      catalog.setConf(new Configuration());
      // The name is part of each row's key, and this is the one that a warehouse folder has.
      catalog.initialize("lake", options);
      ServletContextHandler context = new ServletContextHandler();
      context.addServlet(
          new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
      Server rest =
          new Server(
              new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[2])));
      rest.setHandler(context);
      rest.start();
      rest.join();
    }
  }
}
