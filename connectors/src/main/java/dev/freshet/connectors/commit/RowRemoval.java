package dev.freshet.connectors.commit;

import dev.freshet.connectors.catalog.Workers;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.diff.SoughtRows;
import dev.freshet.connectors.format.DataFileName;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.row.RowCodec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.relocated.com.google.common.collect.Lists;
import org.apache.iceberg.util.Tasks;

/** Turns one commit's retractions into positions in the view's live files. */
final class RowRemoval {
  /** The rows that one pass over the view's files looks for. */
  private static final int SEARCH_BATCH = 1_000_000;

  private static final long SEARCH_BYTES = Runtime.getRuntime().maxMemory() / 16;

  private final Table view;
  private final RowCodec codec;
  private final FileDeletes removed;
  private final Map<Long, String> writtenFiles = new HashMap<>();

  private final List<Retraction> sought = new ArrayList<>();
  private long soughtBytes;
  private long storedRows;

  RowRemoval(Table view) {
    this.view = view;
    this.removed = new FileDeletes(view);
    this.codec = Retraction.codec(view.schema());
  }

  void add(List<CommitPart> parts) throws IOException {
    if (parts.stream()
        .allMatch(part -> part.retractions() == null && part.retractionFile() == null)) {
      return;
    }
    for (FileScanTask task : SnapshotDiff.files(view, view.currentSnapshot())) {
      removed.know(task);
      storedRows += task.file().recordCount();
      writtenFiles.put(Retraction.idOf(task.file().location()), task.file().location());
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
      removed
          .in(file)
          .set(
              Math.toIntExact(retraction.position),
              Math.toIntExact(retraction.position + retraction.copies));
      return;
    }
    soughtBytes += retraction.row.length;
    sought.add(retraction);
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
    // Where most rows go, tests would cost more than the few that they rule out.
    boolean prunes = storedRows > 2 * rows.left();
    Expression bounds =
        prunes ? RowBounds.of(view.schema(), rows.distinct()) : Expressions.alwaysTrue();
    sought.clear();
    soughtBytes = 0;
    List<FileChange> files =
        SnapshotDiff.between(view, null, view.currentSnapshot(), bounds).stream()
            .filter(file -> DataFileName.idOf(file.location()).isEmpty())
            .toList();
    if (KeySearch.removes(view, files, rows, removed)) {
      return;
    }
    ChangeReader reader =
        new ChangeReader(view, new Selection(Selection.numbered(view.schema()), bounds), true);
    List<RowFilter> filters = prunes ? rows.filters() : List.of();
    Tasks.foreach(files)
        .executeWith(files.size() > 1 ? Workers.PLANNING : null)
        .run(
            file -> {
              if (!rows.areAllFound()) {
                try (ChangedBatches batches = reader.batches(file, filters, 0)) {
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
    for (List<Retraction> some : Lists.partition(sought, Batch.TARGET_ROWS)) {
      rows.add(
          codec.decode(Lists.transform(some, retraction -> retraction.row)),
          some.stream().mapToLong(retraction -> retraction.copies).toArray());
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

      if (numbers[row] >= 0 && !removed.has(file, position) && rows.take(numbers[row])) {
        removed.in(file).set(position);
      }
    }
  }

  boolean isEmpty() {
    return removed.touched().isEmpty();
  }

  void applyTo(RowDelta delta) throws IOException {
    removed.applyTo(delta);
  }
}
