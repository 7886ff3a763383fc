package dev.freshet.connectors.commit;

import dev.freshet.connectors.diff.Selection;
import java.util.concurrent.ConcurrentHashMap;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedRows;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.write.ViewFiles;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.data.RowData;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.flink.sink.FlinkFileWriterFactory;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.util.ContentFileUtil;
import static java.util.Objects.requireNonNull;
/** Turns one commit's retractions into positions in the view's live files. */
final class RowRemoval {
  /** The rows that one pass over the view's files looks for. */
  private static final int SEARCH_BATCH = 1_000_000;

  private final Table view;
  private final RowCodec codec;
  private final Map<String, FileScanTask> liveFiles = new HashMap<>();
  private final Map<Long, String> writtenFiles = new HashMap<>();
  private final Map<String, BitSet> removed = new ConcurrentHashMap<>();
 private final Map<ByteBuffer, Long> sought = new ConcurrentHashMap<>();

  RowRemoval(Table view) {
    this.view = view;
    this.codec = Retraction.codec(view.schema());
  }

  void add(List<CommitPart> parts) throws IOException {
    if (parts.stream().allMatch(part -> part.retractions() == null && part.retractionFile() == null)) {
      return;
    }
    try (CloseableIterable<FileScanTask> tasks = view.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        liveFiles.put(task.file().location(), task);
        ViewFiles.idOf(task.file().location()).ifPresent(id -> writtenFiles.put(id, task.file().location()));
      }
    }
    for (CommitPart part : parts) {
      Retraction.forEachIn(part, view.io(), this::add);
    }
    search();
  }

  private void add(Retraction retraction) {
    String file = writtenFiles.get(retraction.fileId);
    if (file != null) {
      removedFrom(file).set(Math.toIntExact(retraction.position), Math.toIntExact(retraction.position + retraction.copies));
      return;
    }
    sought.merge(ByteBuffer.wrap(retraction.row), retraction.copies, Long::sum);
    if (sought.size() >= SEARCH_BATCH) {
      search();
    }
  }

  private BitSet removedFrom(String file) { return removed.computeIfAbsent(file, unused -> new BitSet()); }

  /**
   * Finds rows by value. It leaves out the files whose positions a writer keeps: taking an equal row
   * from one of those would make that writer's record wrong.
   */
  private void search() {
    if (sought.isEmpty()) {
      return;
    }
    Expression bounds = RowBounds.of(view.schema(), sought.keySet().stream().map(row -> codec.decode(row.array())));
    Schema numbered = TypeUtil.join(view.schema(), new Schema(MetadataColumns.ROW_POSITION));
    ChangeReader reader = new ChangeReader(view, new Selection(numbered, bounds));
    SnapshotDiff.between(view, null, view.currentSnapshot(), bounds).parallelStream()
        .filter(file -> !sought.isEmpty() && ViewFiles.idOf(file.location()).isEmpty())
        .forEach(file -> {
          try (ChangedRows rows = reader.open(file)) {
            searchIn(rows, file.location());
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
    if (!sought.isEmpty()) { throw new CannotContinue("a row to remove is not in the view's table");
    }
  }

  private void searchIn(ChangedRows rows, String file) {
    int positionColumn = view.schema().columns().size();
    ByteSink encoded = new ByteSink();
    while (!sought.isEmpty() && rows.next()) {
      codec.encode(rows.row(), encoded.clear());
      ByteBuffer row = ByteBuffer.wrap(encoded.array(), 0, encoded.size());
      if (sought.containsKey(row)) {
        take(row, file, Math.toIntExact(rows.row().getLong(positionColumn)));
      }
    }
  }

  private synchronized void take(ByteBuffer row, String file, int position) {
    if (sought.containsKey(row) && !removedFrom(file).get(position)) {
      removedFrom(file).set(position);
      sought.computeIfPresent(row, (unused, copies) -> copies == 1 ? null : copies - 1);
    }
  }

  boolean isEmpty() { return removed.isEmpty(); }

  /** Drops the files that lose their last row, and gives each other one a single new delete file. */
  void applyTo(RowDelta delta) throws IOException {
    OutputFileFactory outputs = OutputFileFactory.builderFor(view, 0, 0).format(usesVectors() ? FileFormat.PUFFIN : FileFormat.PARQUET).build();
    for (Map.Entry<String, BitSet> entry : removed.entrySet()) {
      FileScanTask task = requireNonNull(liveFiles.get(entry.getKey()));
      BitSet positions = entry.getValue();
      ChangeReader.deletedPositions(view, task).forEach(position -> {
        if (positions.get((int) position)) {
          throw new CannotContinue("a row to remove was already deleted from the view's table");
        }
        positions.set((int) position);
      });
      task.deletes().stream().filter(ContentFileUtil::isFileScoped).forEach(delta::removeDeletes);
      if (positions.cardinality() == task.file().recordCount()) {
        delta.removeRows(task.file());
      } else {
        writeDeletes(task, positions, outputs).forEach(delta::addDeletes);
      }
    }
  }

  private boolean usesVectors() { return TableUtil.formatVersion(view) >= 3; }

  private List<DeleteFile> writeDeletes(FileScanTask task, BitSet positions, OutputFileFactory outputs) throws IOException {
    String file = task.file().location();
    StructLike partition = task.spec().isUnpartitioned() ? null : task.file().partition();
    if (usesVectors()) {
      BaseDVFileWriter writer = new BaseDVFileWriter(outputs, unused -> null);
      try (writer) {
        positions.stream().forEach(position -> writer.delete(file, position, task.spec(), partition));
      }
      return writer.result().deleteFiles();
    }
    PositionDeleteWriter<RowData> writer = new FlinkFileWriterFactory.Builder(view).dataSchema(view.schema()).deleteFileFormat(FileFormat.PARQUET).build()
        .newPositionDeleteWriter(partition == null ? outputs.newOutputFile() : outputs.newOutputFile(task.spec(), partition), task.spec(), partition);
    try (writer) {
      PositionDelete<RowData> delete = PositionDelete.create();
      positions.stream().forEach(position -> writer.write(delete.set(file, position)));
    }
    return writer.result().deleteFiles();
  }
}
