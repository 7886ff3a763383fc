package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.Positions;
import dev.freshet.connectors.parquet.Pruning;
import dev.freshet.operators.batch.RowFilter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.iceberg.BaseCombinedScanTask;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestPlanning;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.deletes.Deletes;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.encryption.InputFilesDecryptor;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ResidualEvaluator;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.source.RowDataFileScanTaskReader;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.CloseableIterator;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@link FileChange}s of one table. Flat columns of Parquet files are decoded by {@link
 * ParquetScan}, and everything else by Iceberg's row reader. Threads may share it.
 */
@Internal
public final class ChangeReader {
  private final Table table;
  private final Schema columns;
  private final Selection selection;
  private final Pruning pruning;
  private final boolean isReadOften;

  /** A file's splits come one after another, and its footer and deletes are read once for all. */
  private volatile @Nullable ParquetChange lastSplit;

  public ChangeReader(Table table, Selection selection) {
    this(table, selection, false);
  }

  /** The pages of files that are read often stay in memory for a while. */
  public ChangeReader(Table table, Selection selection, boolean isReadOften) {
    this.isReadOften = isReadOften;
    this.table = table;
    this.selection = selection;
    this.columns = selection.columns();
    this.pruning = new Pruning(columns, selection.filter());
  }

  /**
   * The change's rows from a row position on, 0 being the start of the file. The filters are
   * applied in turn, and see only rows that are in the change.
   */
  public ChangedBatches batches(FileChange change, List<RowFilter> filters, long fromPosition) {
    return batches(change, filters, Positions.from(fromPosition));
  }

  /** The same for any stretch of the file. */
  public ChangedBatches batches(FileChange change, List<RowFilter> filters, Positions positions) {
    if (isTimed()) {
      return new TimedBatches(table, selection, change, filters, positions);
    }
    FineTimes.refuse(table, change, columns);
    FineTimes.refuseInDeleteKeys(table, change);
    ParquetChange parquet = parquet(change);
    if (parquet != null) {
      return parquet.batches(
          new ParquetScan.Request(change.start(), change.length(), pruning, filters, positions));
    }
    Schema numbered = Selection.numbered(columns);
    return new RowBatches(
        change,
        () -> byRows(change, numbered),
        FlinkSchemaUtil.convert(columns),
        numbered.columns().indexOf(MetadataColumns.ROW_POSITION),
        filters,
        positions);
  }

  private boolean isTimed() {
    return columns.findField(RollingWindow.TIME.fieldId()) != null;
  }

  /** Makes the first requests for a change that this reader is to read next. */
  public void prepare(FileChange change) throws IOException {
    ParquetChange opened =
        isTimed() ? null : ParquetChange.open(table, change, columns, isReadOften);
    if (opened != null) {
      opened.fetchEarly(
          new ParquetScan.Request(
              change.start(), change.length(), pruning, List.of(), Positions.ALL));
      lastSplit = opened;
    }
  }

  private ChangedRows byRows(FileChange change, Schema numbered) {
    Expression filter = TimestampBounds.widen(selection.filter(), columns);
    return new ChangeReader(table, new Selection(numbered, filter)).open(change);
  }

  private @Nullable ParquetChange parquet(FileChange change) {
    ParquetChange last = lastSplit;
    if (last != null && last.isOf(change)) {
      return last;
    }
    ParquetChange opened = ParquetChange.open(table, change, columns, isReadOften);
    lastSplit = opened != null && opened.isSplit() ? opened : null;
    return opened;
  }

  /**
   * The position behind so many of {@link #open}'s rows. Checkpoints of version 1 hold such a
   * count, so which rows that reader prunes must not change.
   */
  public long positionAfter(FileChange change, long count) {
    Schema numbered = Selection.numbered(columns);
    int column = numbered.columns().indexOf(MetadataColumns.ROW_POSITION);
    long position = 0;
    try (ChangedRows rows =
        new ChangeReader(table, new Selection(numbered, selection.filter())).open(change)) {
      for (long passed = 0; passed < count && rows.next(); passed++) {
        position = rows.row().getLong(column) + 1;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return position;
  }

  /** The change's rows by Iceberg's own row reader. */
  public ChangedRows open(FileChange change) {
    FileScanTask before = change.taskBefore();
    FileScanTask after = change.taskAfter();
    if (before == null || after == null) {
      FileScanTask task = requireNonNull(before == null ? after : before);
      long weight = before == null ? 1 : -1;
      return new WeighedRows(read(change, task, task.deletes(), columns), row -> weight);
    }
    Schema numbered = Selection.numbered(columns);
    int position = numbered.columns().indexOf(MetadataColumns.ROW_POSITION);
    if (!DeletedRows.byEquality(before).isEmpty() || !DeletedRows.byEquality(after).isEmpty()) {
      return new Difference(
          read(change, before, before.deletes(), numbered),
          read(change, after, after.deletes(), numbered),
          position);
    }
    PositionDeleteIndex was = deletedPositions(table, before);
    PositionDeleteIndex is = deletedPositions(table, after);
    boolean[] differ = {was.cardinality() != is.cardinality()};
    was.forEach(deleted -> differ[0] |= !is.isDeleted(deleted));
    return new WeighedRows(
        differ[0] ? read(change, after, List.of(), numbered) : CloseableIterator.empty(),
        row ->
            (was.isDeleted(row.getLong(position)) ? 1 : 0)
                - (is.isDeleted(row.getLong(position)) ? 1 : 0));
  }

  /** The positions that a task's deletes, other than those by equality, take from its file. */
  public static PositionDeleteIndex deletedPositions(Table table, FileScanTask task) {
    List<DeleteFile> deletes = new ArrayList<>(task.deletes());
    deletes.removeIf(file -> file.content() == FileContent.EQUALITY_DELETES);
    if (deletes.isEmpty()) {
      return Deletes.toPositionIndex(CloseableIterable.empty());
    }
    return DeletedRows.loader(table).loadPositionDeletes(deletes, task.file().location());
  }

  private CloseableIterator<RowData> read(
      FileChange change, FileScanTask task, List<DeleteFile> deletes, Schema projection) {
    // The task's own schema may lack the columns that are read, and the table's those of old
    // deletes.
    Schema current = table.schema();
    Schema schema =
        new Schema(
            Stream.concat(
                    current.columns().stream(),
                    task.schema().columns().stream()
                        .filter(
                            column ->
                                current.findField(column.fieldId()) == null
                                    && current.findField(column.name()) == null))
                .toList());
    PartitionSpec spec =
        ManifestPlanning.spec(
            schema,
            task.spec().fields().stream()
                .filter(field -> schema.findField(field.sourceId()) != null)
                .toList());
    Expression residual =
        spec.fields().size() < task.spec().fields().size()
            ? Expressions.alwaysTrue()
            : ResidualEvaluator.of(spec, selection.filterFor(schema), true)
                .residualFor(task.file().partition());
    FileScanTask range =
        new Task(task.file(), deletes, task.spec(), residual, change.start(), change.length());
    if (Int96Rows.areNeeded(table, task, projection)) {
      return Int96Rows.open(table, range, schema, projection);
    }
    String nameMapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
    return new RowDataFileScanTaskReader(schema, projection, nameMapping, true, List.of())
        .open(
            range,
            new InputFilesDecryptor(
                new BaseCombinedScanTask(range), table.io(), table.encryption()));
  }

  /** The rows of one read to which a function gives a weight other than zero. */
  private static final class WeighedRows implements ChangedRows {
    private final CloseableIterator<RowData> rows;
    private final ToLongFunction<RowData> weigh;
    private RowData row = new GenericRowData(0);
    private long weight;

    WeighedRows(CloseableIterator<RowData> rows, ToLongFunction<RowData> weigh) {
      this.rows = rows;
      this.weigh = weigh;
    }

    @Override
    public boolean next() {
      weight = 0;
      while (weight == 0 && rows.hasNext()) {
        row = rows.next();
        weight = weigh.applyAsLong(row);
      }
      return weight != 0;
    }

    @Override
    public RowData row() {
      return row;
    }

    @Override
    public long weight() {
      return weight;
    }

    @Override
    public void close() throws IOException {
      rows.close();
    }
  }

  /** Two reads of one file in step: the rows that only one of them has. */
  private static final class Difference implements ChangedRows {
    private final WeighedRows before;
    private final WeighedRows after;
    private final int positionColumn;
    private long beforeAt = -1;
    private long afterAt = -1;

    Difference(
        CloseableIterator<RowData> before, CloseableIterator<RowData> after, int positionColumn) {
      this.before = new WeighedRows(before, row -> -1);
      this.after = new WeighedRows(after, row -> 1);
      this.positionColumn = positionColumn;
    }

    @Override
    public boolean next() {
      do {
        long done = Math.min(beforeAt, afterAt);
        beforeAt = beforeAt == done ? advance(before) : beforeAt;
        afterAt = afterAt == done ? advance(after) : afterAt;
      } while (beforeAt == afterAt && afterAt != Long.MAX_VALUE);
      return beforeAt != afterAt;
    }

    private long advance(ChangedRows rows) {
      return rows.next() ? rows.row().getLong(positionColumn) : Long.MAX_VALUE;
    }

    @Override
    public RowData row() {
      return beforeAt < afterAt ? before.row() : after.row();
    }

    @Override
    public long weight() {
      return beforeAt < afterAt ? -1 : 1;
    }

    @Override
    public void close() throws IOException {
      try (before) {
        after.close();
      }
    }
  }
}
