package dev.freshet.jobs.continuous;

import java.util.Collection;
import org.apache.flink.annotation.Internal;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionOptions;
import org.rocksdb.DBOptions;

/**
 * Lets RocksDB gather more sorted runs before it merges them. Each checkpoint flushes a small run,
 * and at RocksDB's default of four a long backfill rewrites its state many times over.
 */
@Internal
public final class FewerCompactions implements RocksDBOptionsFactory {
  private static final long serialVersionUID = 1L;
  private static final int RUNS = 32;

  /** LZ4 then gives up sooner on encoded numbers, in which it finds little. */
  private static final int LZ4_ACCELERATION = 8;

  @Override
  public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> handles) {
    // The disk then starts on a file while the rest is compressed, and a checkpoint waits less.
    return options.setBytesPerSync(1 << 20);
  }

  @Override
  public ColumnFamilyOptions createColumnOptions(
      ColumnFamilyOptions options, Collection<AutoCloseable> handles) {
    CompressionOptions quickly = new CompressionOptions().setLevel(-LZ4_ACCELERATION);
    handles.add(quickly);
    return options
        .setCompressionOptions(quickly)
        .setLevel0FileNumCompactionTrigger(RUNS)
        .setLevel0SlowdownWritesTrigger(3 * RUNS)
        .setLevel0StopWritesTrigger(4 * RUNS);
  }
}
