package dev.freshet.connectors.write;

import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.encode.ParquetAppender;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ValueCodec;
import java.io.Closeable;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/**
 * Writes batches whose rows are of any partitions, in bounded memory. The first partitions that it
 * meets are written as their rows come. The others' rows wait, and are then written one partition
 * at a time. Within a partition the rows keep their order.
 */
@Internal
public final class PartitionedFiles implements Closeable {
  private static final int OPEN_FILES = 16;

  /** Above this, the open file that holds most ends its row group early. */
  private static final long OPEN_BYTES = 96 << 20;

  private static final long WAITING_BYTES = 128 << 20;

  private final Table table;
  private final Consumer<CommitPart> parts;
  private final RowType type;
  private final PartitionKey onlyPartition;
  private final @Nullable PartitionSplitter splitter;
  private final Map<PartitionKey, ViewFiles> open = new HashMap<>();
  private final BatchBuilder waiting;
  private final long waitingLimit;

  /** A builder only guesses at the size of nested values. */
  private long waitingNestedBytes;

  public PartitionedFiles(Table table, Consumer<CommitPart> parts) {
    this(table, WAITING_BYTES, parts);
  }

  PartitionedFiles(Table table, long waitingLimit, Consumer<CommitPart> parts) {
    this.table = table;
    this.waitingLimit = waitingLimit;
    this.parts = parts;
    type = FlinkSchemaUtil.convert(table.schema());
    onlyPartition = new PartitionKey(table.spec(), table.schema());
    splitter =
        table.spec().isUnpartitioned() ? null : new PartitionSplitter(table.schema(), table.spec());
    waiting = new BatchBuilder(type);
  }

  /** Writes each row once. The batch may have more columns than the table. */
  public void write(Batch rows) {
    if (splitter == null) {
      open.computeIfAbsent(onlyPartition, unused -> newFiles()).write(rows, onlyPartition);
      return;
    }
    Batch own = rows.pick(Batch.range(0, type.getFieldCount()));
    int[] late = new int[own.size];
    int lateCount = 0;
    for (Map.Entry<PartitionKey, int[]> partition : splitter.split(own).entrySet()) {
      int[] members = partition.getValue();
      if (open.size() < OPEN_FILES || open.containsKey(partition.getKey())) {
        open.computeIfAbsent(partition.getKey(), unused -> newFiles())
            .write(own.keep(members, members.length), partition.getKey());
      } else {
        System.arraycopy(members, 0, late, lateCount, members.length);
        lateCount += members.length;
      }
    }
    while (open.values().stream().mapToLong(ViewFiles::memory).sum() > OPEN_BYTES) {
      Collections.max(open.values(), Comparator.comparingLong(ViewFiles::memory)).finishRowGroup();
    }
    if (lateCount > 0) {
      hold(own.take(late, lateCount));
    }
  }

  private ViewFiles newFiles() {
    return new ViewFiles(table, table.schema(), table.spec(), false, parts);
  }

  /** A batch's rows may share one long string, of which each row that waits has its own copy. */
  private void hold(Batch rows) {
    if (rows.size > 1 && copiedBytes(rows) > waitingLimit / 8) {
      hold(rows.slice(0, rows.size / 2));
      hold(rows.slice(rows.size / 2, rows.size));
      return;
    }
    waiting.addAll(rows);
    waitingNestedBytes += nestedBytes(rows);
    if (waiting.bytes() + waitingNestedBytes > waitingLimit) {
      writeWaiting();
    }
  }

  private static long copiedBytes(Batch rows) {
    long bytes = 0;
    for (int column = 0; column < rows.width(); column++) {
      bytes += ParquetAppender.plainBytes(rows.column(column));
    }
    return bytes;
  }

  private long nestedBytes(Batch rows) {
    long bytes = 0;
    for (int column = 0; column < rows.width(); column++) {
      LogicalType nested = type.getTypeAt(column);
      if (Storage.of(nested) == Storage.OBJECT && ValueCodec.supports(nested)) {
        ValueCodec codec = new ValueCodec(nested, false, false);
        ByteSink encoded = new ByteSink();
        for (int row = 0; row < rows.size; row++) {
          codec.write(((ObjectVector) rows.column(column)).values[row], encoded.clear());
          bytes += encoded.size();
        }
      }
    }
    return bytes;
  }

  private void writeWaiting() {
    if (splitter == null || waiting.size() == 0) {
      return;
    }
    Batch rows = waiting.build();
    waitingNestedBytes = 0;
    try (ViewFiles files = newFiles()) {
      splitter
          .split(rows)
          .forEach(
              (partition, members) -> {
                for (int from = 0; from < members.length; from += Batch.TARGET_ROWS) {
                  int to = Math.min(members.length, from + Batch.TARGET_ROWS);
                  files.write(
                      rows.take(Arrays.copyOfRange(members, from, to), to - from), partition);
                }
              });
      files.finishFile();
    }
  }

  /** Hands on every file for the commit. */
  public void finish() {
    open.values().forEach(ViewFiles::finishFile);
    writeWaiting();
  }

  /** Discards the files that were not finished. */
  @Override
  public void close() {
    IOUtils.closeAllQuietly(open.values());
  }
}
