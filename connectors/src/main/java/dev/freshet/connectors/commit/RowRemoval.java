package dev.freshet.connectors.commit;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.catalog.Workers;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.diff.SoughtRows;
import dev.freshet.connectors.format.DataFileName;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.row.RowCodec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.relocated.com.google.common.collect.Lists;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.Tasks;

/** Turns one commit's retractions into positions in the view's live files. */
final class RowRemoval {
  /** The rows that one pass over the view's files looks for. */
  private static final int SEARCH_BATCH = 1_000_000;

  private static final long SEARCH_BYTES = Runtime.getRuntime().maxMemory() / 16;

  private final Table view;
  private final RowCodec codec;
  private final Map<String, FileScanTask> liveFiles = new HashMap<>();
  private final Map<Long, String> writtenFiles = new HashMap<>();
  private final Map<String, BitSet> removed = new ConcurrentHashMap<>();
  private final List<Retraction> sought = new ArrayList<>();
  private long soughtBytes;

  RowRemoval(Table view) {
    this.view = view;
    this.codec = Retraction.codec(view.schema());
  }

  void add(List<CommitPart> parts) throws IOException {
    if (parts.stream()
        .allMatch(part -> part.retractions() == null && part.retractionFile() == null)) {
      return;
    }
    for (FileScanTask task : SnapshotDiff.files(view, view.currentSnapshot())) {
      liveFiles.put(task.file().location(), task);
      DataFileName.idOf(task.file().location())
          .ifPresent(id -> writtenFiles.put(id, task.file().location()));
    }
    for (CommitPart part : parts) {
      Retraction.forEachIn(part, view.io(), this::add);
      if (sought.size() >= SEARCH_BATCH || soughtBytes >= SEARCH_BYTES) {
        search();
      }
    }
    search();
  }

  private void add(Retraction retraction) {
    String file = writtenFiles.get(retraction.fileId);
    if (file != null) {
      removedFrom(file)
          .set(
              Math.toIntExact(retraction.position),
              Math.toIntExact(retraction.position + retraction.copies));
      return;
    }
    soughtBytes += retraction.row.length;
    sought.add(retraction);
  }

  private BitSet removedFrom(String file) {
    return removed.computeIfAbsent(file, unused -> new BitSet());
  }

  /**
   * Finds rows by value. It leaves out the files whose positions a writer keeps: taking an equal
   * row from one of those would make that writer's record wrong.
   */
  private void search() throws IOException {
    if (sought.isEmpty()) {
      return;
    }
    SoughtRows rows = soughtRows();
    Expression bounds = RowBounds.of(view.schema(), rows.distinct());
    sought.clear();
    soughtBytes = 0;
    ChangeReader reader =
        new ChangeReader(view, new Selection(Selection.numbered(view.schema()), bounds));
    Tasks.foreach(SnapshotDiff.between(view, null, view.currentSnapshot(), bounds))
        .executeWith(Workers.PLANNING)
        .run(
            file -> {
              if (!rows.areAllFound() && DataFileName.idOf(file.location()).isEmpty()) {
                try (ChangedBatches batches = reader.batches(file, rows.filters(), 0)) {
                  searchIn(batches, rows, file.location());
                }
              }
            },
            IOException.class);
    if (!rows.areAllFound()) {
      throw new CannotContinue("a row to remove is not in the view's table");
    }
  }

  private SoughtRows soughtRows() {
    RowType type = FlinkSchemaUtil.convert(view.schema());
    SoughtRows rows = new SoughtRows(type);
    BatchBuilder batch = new BatchBuilder(type);
    for (List<Retraction> some : Lists.partition(sought, Batch.TARGET_ROWS)) {
      some.forEach(retraction -> batch.add(codec.decode(retraction.row)));
      rows.add(batch.build(), some.stream().mapToLong(retraction -> retraction.copies).toArray());
    }
    return rows;
  }

  private void searchIn(ChangedBatches batches, SoughtRows rows, String file) {
    Function<Batch, int[]> finder = rows.finder();
    for (Batch batch; !rows.areAllFound() && (batch = batches.next()) != null; ) {
      long[] positions = ((LongVector) batch.column(view.schema().columns().size())).values;
      take(rows, finder.apply(batch), file, positions);
    }
  }

  private synchronized void take(SoughtRows rows, int[] numbers, String file, long[] positions) {
    for (int row = 0; row < numbers.length; row++) {
      int position = Math.toIntExact(positions[row]);
      BitSet taken = removed.get(file);
      if (numbers[row] >= 0 && (taken == null || !taken.get(position)) && rows.take(numbers[row])) {
        removedFrom(file).set(position);
      }
    }
  }

  boolean isEmpty() {
    return removed.isEmpty();
  }

  /**
   * Drops the files that lose their last row, and gives each other one a single new delete file.
   */
  void applyTo(RowDelta delta) throws IOException {
    Map<String, List<DeleteFile>> written = new ConcurrentHashMap<>();
    Tasks.foreach(removed.keySet())
        .executeWith(Workers.PLANNING)
        .run(file -> written.put(file, writeDeletes(file)), IOException.class);
    written.forEach(
        (file, deletes) -> {
          FileScanTask task = requireNonNull(liveFiles.get(file));
          task.deletes().stream()
              .filter(ContentFileUtil::isFileScoped)
              .forEach(delta::removeDeletes);
          deletes.forEach(delta::addDeletes);
          if (deletes.isEmpty()) {
            delta.removeRows(task.file());
          }
        });
  }

  /** None if the file has no row left. */
  private List<DeleteFile> writeDeletes(String file) throws IOException {
    FileScanTask task = requireNonNull(liveFiles.get(file));
    BitSet positions = removedFrom(file);
    ChangeReader.deletedPositions(view, task)
        .forEach(
            position -> {
              if (positions.get((int) position)) {
                throw new CannotContinue(
                    "a row to remove was already deleted from the view's table");
              }
              positions.set((int) position);
            });
    return positions.cardinality() == task.file().recordCount()
        ? List.of()
        : DeleteWriter.write(view, task, positions.stream().asLongStream());
  }
}
