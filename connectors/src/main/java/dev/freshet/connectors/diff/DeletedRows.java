package dev.freshet.connectors.diff;

import dev.freshet.connectors.catalog.Workers;
import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.Positions;
import dev.freshet.connectors.parquet.Pruning;
import dev.freshet.connectors.parquet.RowWeights;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.Dictionary;
import dev.freshet.operators.batch.LongVector;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.FileIO;

/** Turns a Parquet data file's delete files, of any kind, into a bitmap of row positions. */
final class DeletedRows {
  private static final Schema POSITION_DELETES =
      new Schema(MetadataColumns.DELETE_FILE_PATH, MetadataColumns.DELETE_FILE_POS);

  private final Table table;
  private final FileScanTask task;
  private final ParquetFile data;
  private final BitSet byPosition = new BitSet();
  private final List<EqualityDeletes> byEquality;

  /**
   * Reads the task's delete files, which must be ones that it {@link #supports}, less some equality
   * deletes that the caller applies itself.
   */
  DeletedRows(Table table, FileScanTask task, ParquetFile data, Set<String> leftOut) {
    this.table = table;
    this.task = task;
    this.data = data;
    task.deletes().stream()
        .filter(file -> file.content() != FileContent.EQUALITY_DELETES)
        .forEach(this::addPositions);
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

  private void addPositions(DeleteFile file) {
    String location = task.file().location();
    if (ParquetFile.isPlain(file)) {
      ParquetFile deletes = new ParquetFile(table.io(), file, null, Map.of());
      if (deletes.decodes(POSITION_DELETES)) {
        Expression own = Expressions.equal(MetadataColumns.DELETE_FILE_PATH.name(), location);
        ParquetScan.Request request =
            new ParquetScan.Request(
                0, Long.MAX_VALUE, new Pruning(POSITION_DELETES, own), List.of(), Positions.ALL);
        byte[] path = location.getBytes(StandardCharsets.UTF_8);
        forEachBatch(
            new ParquetScan(deletes, POSITION_DELETES, RowWeights.ALL, request),
            batch -> addPositions(batch, path));
        return;
      }
    }
    loader(table).loadPositionDeletes(List.of(file), location).forEach(this::addPosition);
  }

  private void addPositions(Batch deletes, byte[] path) {
    BytesVector paths = (BytesVector) deletes.column(0);
    Dictionary entries = paths.dictionary;
    long[] positions = ((LongVector) deletes.column(1)).values;
    int matched = -1;
    for (int row = 0; row < deletes.size; row++) {
      int code = paths.codes[row];
      if (code == matched
          || Arrays.equals(
              entries.data, entries.starts[code], entries.ends[code], path, 0, path.length)) {
        matched = code;
        addPosition(positions[row]);
      }
    }
  }

  private void addPosition(long position) {
    if (position >= 0 && position < data.rows()) {
      byPosition.set((int) position);
    }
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
