package dev.freshet.servers;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.FileFormatProxy;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.PartitionExpressionProxy;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.api.FileMetadataExprType;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.serde2.typeinfo.PrimitiveTypeInfo;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's metastore on Derby. Its own launcher would listen on every address, not on loopback. */
public final class HiveMetastore {
  private HiveMetastore() {}

  /** Stands in for a class of Hive's query engine, which only Hive's own partitions need. */
  public static final class NoPartitions implements PartitionExpressionProxy {
    @Override
    public String convertExprToFilter(byte[] expression) {
      throw new UnsupportedOperationException();
    }

    @Override
    public boolean filterPartitionsByExpr(
        List<String> columns,
        List<PrimitiveTypeInfo> types,
        byte[] expression,
        String fallback,
        List<String> names) {
      throw new UnsupportedOperationException();
    }

    @Override
    public FileMetadataExprType getMetadataType(String format) {
      throw new UnsupportedOperationException();
    }

    @Override
    public FileFormatProxy getFileFormatProxy(FileMetadataExprType type) {
      throw new UnsupportedOperationException();
    }

    @Override
    public SearchArgument createSarg(byte[] expression) {
      throw new UnsupportedOperationException();
    }
  }

  /** Takes the warehouse and the port. */
  public static void main(String[] args) throws Exception {
    // Each new HiveConf takes these up, and Hive makes several.
    System.setProperty("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hive;create=true");
    System.setProperty("hive.metastore.warehouse.dir", args[0]);
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    System.setProperty("hive.metastore.disallow.incompatible.col.type.changes", "false");
    System.setProperty("hive.metastore.expression.proxy", NoPartitions.class.getName());
    HiveConf conf = new HiveConf();
    // The tables of the locks that Iceberg takes.
    TxnDbUtil.prepDb(conf);
    IHMSHandler handler =
        RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("tests", conf), false);
    new TThreadPoolServer(
            new TThreadPoolServer.Args(
                    new TServerSocket(
                        new InetSocketAddress(
                            InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]))))
                .processor(new TSetIpAddressProcessor<>(handler)))
        .serve();
  }
}
