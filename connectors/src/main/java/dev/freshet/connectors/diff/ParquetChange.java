package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.RowWeights;
import dev.freshet.operators.batch.Batch;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.DeleteFile;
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

  /** The equality deletes of both sides, which are tried only on the rows that may have changed. */
  private final List<EqualityDeletes> common;

  private ParquetChange(
      Table table,
      FileChange first,
      ParquetFile file,
      Schema columns,
      @Nullable FileScanTask was,
      @Nullable FileScanTask is) {
    FileScanTask task = requireNonNull(is != null ? is : was);
    this.first = first;
    this.fileBytes = task.file().fileSizeInBytes();
    this.file = file;
    this.columns = columns;
    Set<String> both = new HashSet<>();
    if (was != null && is != null) {
      DeletedRows.byEquality(was).forEach(deletes -> both.add(deletes.location()));
      both.retainAll(
          DeletedRows.byEquality(is).stream().map(DeleteFile::location).collect(toSet()));
    }
    this.before = was == null ? null : new DeletedRows(table, was, file, both);
    this.after = is == null ? null : new DeletedRows(table, is, file, both);
    this.common =
        EqualityDeletes.of(
            table,
            task.schema(),
            task.deletes().stream().filter(deletes -> both.contains(deletes.location())).toList());
  }

  /** Null if the change needs Iceberg's row reader. */
  static @Nullable ParquetChange open(
      Table table, FileChange change, Schema columns, boolean isReadOften) {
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
            PartitionUtil.constantsMap(task, RowDataUtil::convertConstant),
            isReadOften);
    if (!file.decodes(columns)
        || (before != null && !DeletedRows.supports(before, file))
        || (after != null && !DeletedRows.supports(after, file))) {
      return null;
    }
    return new ParquetChange(table, change, file, columns, before, after);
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
    BitSet was = before == null ? null : before.within(request);
    BitSet is = after == null ? null : after.within(request);
    RowWeights weights = new RowWeights(was, is);
    if (was != null && is != null && !common.isEmpty()) {
      BitSet stillDeleted = new BitSet();
      for (EqualityDeletes deletes : common) {
        deletes.mark(file, weights, request, stillDeleted);
      }
      weights = new RowWeights(either(was, stillDeleted), either(is, stillDeleted));
    }
    return new Scanned(new ParquetScan(file, columns, weights, request), file);
  }

  /** Where the file is on both sides, only its deletes tell which rows are read. */
  void fetchEarly(ParquetScan.Request request) throws IOException {
    if (before == null || after == null) {
      try (ParquetScan scan = new ParquetScan(file, columns, RowWeights.ALL, request)) {
        scan.fetchEarly();
      }
    }
  }

  private static BitSet either(BitSet these, BitSet those) {
    BitSet all = (BitSet) these.clone();
    all.or(those);
    return all;
  }

  private record Scanned(ParquetScan scan, ParquetFile file) implements ChangedBatches {
    @Override
    public long bytesRead() {
      return file.bytesRead();
    }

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
