package dev.freshet.connectors.commit;

import dev.freshet.connectors.encode.PositionDeletes;
import dev.freshet.connectors.format.PartitionFolders;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.flink.sink.FlinkFileWriterFactory;
import org.apache.iceberg.io.OutputFileFactory;

/**
 * Writes the deletes of one data file: a position delete file, or from format version 3 a deletion
 * vector.
 */
@Internal
public final class DeleteWriter {
  private DeleteWriter() {}

  /** The positions must ascend. */
  public static List<DeleteFile> write(Table table, FileScanTask task, LongStream positions)
      throws IOException {
    boolean usesVectors = TableUtil.formatVersion(table) >= 3;
    OutputFileFactory outputs =
        OutputFileFactory.builderFor(table, 0, 0)
            .format(usesVectors ? FileFormat.PUFFIN : FileFormat.PARQUET)
            .build();
    String file = task.file().location();
    StructLike partition = task.spec().isUnpartitioned() ? null : task.file().partition();
    if (usesVectors) {
      BaseDVFileWriter writer = new BaseDVFileWriter(outputs, unused -> null);
      try (writer) {
        positions.forEach(position -> writer.delete(file, position, task.spec(), partition));
      }
      return writer.result().deleteFiles();
    }
    EncryptedOutputFile output =
        PartitionFolders.fit(task.spec(), partition)
            ? outputs.newOutputFile(task.spec(), partition)
            : outputs.newOutputFile();
    Optional<PositionDeletes> columnar = PositionDeletes.of(table);
    if (columnar.isPresent()) {
      return List.of(columnar.get().write(output.encryptingOutputFile(), task, positions));
    }
    PositionDeleteWriter<RowData> writer =
        new FlinkFileWriterFactory.Builder(table)
            .dataSchema(table.schema())
            .deleteFileFormat(FileFormat.PARQUET)
            .build()
            .newPositionDeleteWriter(output, task.spec(), partition);
    try (writer) {
      PositionDelete<RowData> delete = PositionDelete.create();
      positions.forEach(position -> writer.write(delete.set(file, position)));
    }
    return writer.result().deleteFiles();
  }
}
