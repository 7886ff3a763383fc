package dev.freshet.connectors.encode;

import dev.freshet.connectors.diff.DeletedPositions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.batch.VectorBuilder;
import java.io.IOException;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Table;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.apache.iceberg.io.OutputFile;

/** Writes the position deletes of one data file in Parquet, a batch at a time. */
@Internal
public final class PositionDeletes {

  private final ParquetSettings settings;

  private PositionDeletes(ParquetSettings settings) {
    this.settings = settings;
  }

  /** Empty where the table has settings that only Iceberg's writer follows. */
  public static Optional<PositionDeletes> of(Table table) {
    return table.encryption() instanceof PlaintextEncryptionManager
            && table.properties().keySet().stream()
                .noneMatch(key -> key.startsWith("write.delete.parquet."))
        ? ParquetSettings.of(DeletedPositions.COLUMNS, table.properties()).map(PositionDeletes::new)
        : Optional.empty();
  }

  /** There must be positions, and they must ascend. */
  public DeleteFile write(OutputFile output, FileScanTask task, LongStream positions)
      throws IOException {
    VectorBuilder one = new VectorBuilder(VarCharType.STRING_TYPE);
    one.add(StringData.fromString(task.file().location()));
    Vector path = one.build(true);
    int[] zeros = new int[Batch.TARGET_ROWS];
    ParquetAppender appender =
        new ParquetAppender(
            output, DeletedPositions.COLUMNS, settings, MetricsConfig.forPositionDelete());
    try (appender) {
      for (PrimitiveIterator.OfLong left = positions.iterator(); left.hasNext(); ) {
        long[] some = new long[Batch.TARGET_ROWS];
        int count = 0;
        while (count < some.length && left.hasNext()) {
          some[count++] = left.nextLong();
        }
        appender.add(new Batch(count, path.take(zeros, count), new LongVector(some, count, null)));
      }
    }
    return FileMetadata.deleteFileBuilder(task.spec())
        .ofPositionDeletes()
        .withFormat(FileFormat.PARQUET)
        .withPath(output.location())
        .withPartition(task.file().partition())
        .withFileSizeInBytes(appender.length())
        .withSplitOffsets(appender.splitOffsets())
        .withMetrics(appender.metrics())
        .build();
  }
}
