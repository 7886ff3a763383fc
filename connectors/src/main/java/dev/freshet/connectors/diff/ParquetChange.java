package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.RowWeights;
import dev.freshet.operators.batch.Batch;
import java.io.IOException;
import java.util.Objects;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.flink.data.RowDataUtil;
import org.apache.iceberg.util.PartitionUtil;
import org.jspecify.annotations.Nullable;

/** What the splits of one changed Parquet file share: its footer and its deletes. */
final class ParquetChange {
  private final FileChange first;
  private final long fileBytes;
  private final ParquetFile file;
  private final Schema columns;
  private final @Nullable DeletedRows before;
  private final @Nullable DeletedRows after;

  private ParquetChange(
      FileChange first,
      long fileBytes,
      ParquetFile file,
      Schema columns,
      @Nullable DeletedRows before,
      @Nullable DeletedRows after) {
    this.first = first;
    this.fileBytes = fileBytes;
    this.file = file;
    this.columns = columns;
    this.before = before;
    this.after = after;
  }

  /** Null if the change needs Iceberg's row reader. */
  static @Nullable ParquetChange open(Table table, FileChange change, Schema columns) {
    FileScanTask before = change.taskBefore();
    FileScanTask after = change.taskAfter();
    FileScanTask task = requireNonNull(after != null ? after : before);
    if (!ParquetFile.isPlain(task.file())) {
      return null;
    }
    ParquetFile file =
        new ParquetFile(
            table.io(),
            task.file(),
            table.properties().get(TableProperties.DEFAULT_NAME_MAPPING),
            PartitionUtil.constantsMap(task, RowDataUtil::convertConstant));
    if (!file.decodes(columns)
        || (before != null && !DeletedRows.supports(before, file))
        || (after != null && !DeletedRows.supports(after, file))) {
      return null;
    }
    return new ParquetChange(
        change,
        task.file().fileSizeInBytes(),
        file,
        columns,
        before == null ? null : new DeletedRows(table, before, file),
        after == null ? null : new DeletedRows(table, after, file));
  }

  Schema int96Columns() {
    return new Schema(columns.columns().stream().filter(file::isInt96).toList());
  }

  /** Whether the file has other splits than the one that it was opened for. */
  boolean isSplit() {
    return first.length() < fileBytes;
  }

  boolean isOf(FileChange split) {
    return Objects.equals(first.before(), split.before())
        && Objects.equals(first.after(), split.after());
  }

  ChangedBatches batches(ParquetScan.Request request) {
    RowWeights weights =
        new RowWeights(
            before == null ? null : before.within(request),
            after == null ? null : after.within(request));
    return new Scanned(new ParquetScan(file, columns, weights, request));
  }

  private record Scanned(ParquetScan scan) implements ChangedBatches {
    @Override
    public @Nullable Batch next(int most) {
      return scan.next(most);
    }

    @Override
    public long position() {
      return scan.position();
    }

    @Override
    public long rowsRead() {
      return scan.rowsRead();
    }

    @Override
    public void close() throws IOException {
      scan.close();
    }
  }
}
