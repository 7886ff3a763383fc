package dev.freshet.connectors.diff;

import dev.freshet.connectors.catalog.Workers;
import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.RowWeights;
import dev.freshet.operators.batch.Batch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.io.FileIO;

/** Turns a Parquet data file's delete files, of any kind, into a bitmap of row positions. */
final class DeletedRows {
  private final ParquetFile data;
  private final BitSet byPosition;
  private final List<EqualityDeletes> byEquality;

  /**
   * Reads the task's delete files, which must be ones that it {@link #supports}, less some equality
   * deletes that the caller applies itself.
   */
  DeletedRows(Table table, FileScanTask task, ParquetFile data, Set<String> leftOut) {

    this.data = data;
    byPosition = DeletedPositions.of(table, task, data.rows());
    byEquality =
        EqualityDeletes.of(
            table,
            task.schema(),
            byEquality(task).stream().filter(file -> !leftOut.contains(file.location())).toList());
  }

  static List<DeleteFile> byEquality(FileScanTask task) {
    return task.deletes().stream()
        .filter(file -> file.content() == FileContent.EQUALITY_DELETES)
        .toList();
  }

  /** Whether the columns that equality deletes compare can be scanned. */
  static boolean supports(FileScanTask task, ParquetFile data) {
    return byEquality(task).stream()
        .flatMap(file -> file.equalityFieldIds().stream())
        .map(id -> task.schema().asStruct().field(id))
        .allMatch(field -> field != null && data.decodes(new Schema(field)));
  }

  static BaseDeleteLoader loader(Table table) {
    FileIO io = EncryptingFileIO.combine(table.io(), table.encryption());
    return new BaseDeleteLoader(io::newInputFile, Workers.DELETES);
  }

  /** The deleted positions. It is complete for the rows that the request reads. */
  BitSet within(ParquetScan.Request request) {
    if (byEquality.isEmpty()) {
      return byPosition;
    }
    BitSet deleted = (BitSet) byPosition.clone();
    byEquality.forEach(deletes -> deletes.mark(data, RowWeights.ALL, request, deleted));
    return deleted;
  }

  static void forEachBatch(ParquetScan scan, Consumer<Batch> action) {
    try (scan) {
      for (Batch batch = scan.next(Batch.TARGET_ROWS);
          batch != null;
          batch = scan.next(Batch.TARGET_ROWS)) {
        action.accept(batch);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
