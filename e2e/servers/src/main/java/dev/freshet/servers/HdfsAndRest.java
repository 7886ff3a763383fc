package dev.freshet.servers;

import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/**
 * Hadoop's mini cluster, and Iceberg's REST servlet over a catalog that keeps its tables there.
 * Both listen on loopback.
 */
final class HdfsAndRest {
  private HdfsAndRest() {}

  /** Takes a folder, and the ports of the name node, of WebHDFS and of the catalog. */
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.set("dfs.permissions.enabled", "false");
    try (MiniDFSCluster hdfs =
            new MiniDFSCluster.Builder(conf, new File(args[0]))
                .nameNodePort(Integer.parseInt(args[1]))
                .nameNodeHttpPort(Integer.parseInt(args[2]))
                .build();
        JdbcCatalog catalog = new JdbcCatalog()) {
      hdfs.waitActive();
      catalog.setConf(conf);
      catalog.initialize(
          "rest",
          Map.of(
              "uri",
              "jdbc:sqlite:" + args[0] + "/catalog.db",
              "jdbc.schema-version",
              "V1",
              "jdbc.busy_timeout",
              "60000",
              "warehouse",
              "hdfs://127.0.0.1:" + args[1] + "/warehouse"));
      ServletContextHandler context = new ServletContextHandler();
      context.addServlet(
          new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
      Server rest =
          new Server(
              new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[3])));
      rest.setHandler(context);
      rest.start();
      rest.join();
    }
  }
}
