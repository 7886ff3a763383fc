package dev.freshet.servers;

import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Hadoop's mini cluster on loopback, and a {@link RestCatalog} that keeps its tables there. */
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
            .build()) {
      hdfs.waitActive();
      RestCatalog.main(
          new String[] {
            args[0] + "/catalog.db", "hdfs://127.0.0.1:" + args[1] + "/warehouse", args[3]
          });
    }
  }
}
