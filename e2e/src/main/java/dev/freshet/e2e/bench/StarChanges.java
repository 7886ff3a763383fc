package dev.freshet.e2e.bench;

import dev.freshet.connectors.commit.DeleteWriter;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.diff.TaskJson;
import dev.freshet.connectors.write.ViewFiles;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.Storage;
import java.io.IOException;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.sink.FlinkFileWriterFactory;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Types;

/** Changes the Star Schema tables in the ways that other engines do. */
final class StarChanges {
  private static final int REVENUE = 10;
  private static final int BRAND = 3;

  private StarChanges() {}

  /** Deletes a random share of each file's rows: by a vector, from format version 3 on. */
  static void delete(Table table, double share, long seed) throws IOException {
    Random random = new Random(seed);
    delete(table, position -> random.nextDouble() < share, task -> true);
  }

  static void delete(Table table, LongPredicate isDeleted, Predicate<FileScanTask> isTouched)
      throws IOException {
    RowDelta delta = table.newRowDelta().validateFromSnapshot(table.currentSnapshot().snapshotId());
    for (FileScanTask task : SnapshotDiff.files(table, table.currentSnapshot())) {
      if (!isTouched.test(task)) {
        continue;
      }
      BitSet positions = DuckDb.deletedPositions(table, task);
      LongStream.range(0, task.file().recordCount())
          .filter(isDeleted)
          .forEach(position -> positions.set((int) position));
      if (!positions.isEmpty()) {
        task.deletes().stream()
            .filter(file -> file.content() == FileContent.POSITION_DELETES)
            .forEach(delta::removeDeletes);
        DeleteWriter.write(table, task, positions.stream().asLongStream())
            .forEach(delta::addDeletes);
      }
    }
    delta.commit();
  }

  /** Gives one fact in a thousand another revenue, as an upsert sink does. */
  static void upsert(Table facts) throws IOException {
    Schema key = facts.schema().select("lo_orderkey", "lo_linenumber");
    RowDelta delta = facts.newRowDelta();
    Random random = new Random(1);
    List<FileScanTask> tasks = SnapshotDiff.files(facts, facts.currentSnapshot());
    for (Object year : tasks.stream().map(StarChanges::yearOf).distinct().toList()) {
      List<FileScanTask> partition =
          tasks.stream().filter(task -> yearOf(task).equals(year)).toList();
      FileScanTask any = partition.get(0);
      EqualityDeleteWriter<RowData> deletes =
          new FlinkFileWriterFactory.Builder(facts)
              .dataSchema(facts.schema())
              .deleteFileFormat(FileFormat.PARQUET)
              .equalityDeleteRowSchema(key)
              .equalityFieldIds(
                  key.columns().stream().mapToInt(Types.NestedField::fieldId).toArray())
              .build()
              .newEqualityDeleteWriter(
                  OutputFileFactory.builderFor(facts, 0, 0).build().newOutputFile(),
                  any.spec(),
                  any.partition());
      try (deletes) {
        copy(
            facts,
            partition,
            () -> random.nextInt(1000) == 0,
            row -> {
              deletes.write(GenericRowData.of(row.getLong(0), row.getInt(1)));
              row.setField(REVENUE, row.getLong(REVENUE) + 1);
            },
            delta::addRows);
      }
      delta.addDeletes(deletes.toDeleteFile());
    }
    delta.commit();
  }

  private static Object yearOf(FileScanTask task) {
    return task.partition().get(0, Object.class);
  }

  /** Writes the largest file of facts anew, with another revenue for one row in a thousand. */
  static void rewriteOneFile(Table facts) throws IOException {
    Random random = new Random(2);
    rewrite(
        facts,
        SnapshotDiff.files(facts, facts.currentSnapshot()).stream()
            .max(Comparator.comparingLong(task -> task.file().recordCount()))
            .stream()
            .toList(),
        row -> row.setField(REVENUE, row.getLong(REVENUE) + (random.nextInt(1000) == 0 ? 1 : 0)));
  }

  /** Overwrites the parts, each with another brand. */
  static void renameBrands(Table parts) throws IOException {
    rewrite(
        parts,
        SnapshotDiff.files(parts, parts.currentSnapshot()),
        row -> row.setField(BRAND, StringData.fromString(row.getString(BRAND) + "b")));
  }

  private static void rewrite(Table table, List<FileScanTask> tasks, Consumer<GenericRowData> edit)
      throws IOException {
    OverwriteFiles overwrite = table.newOverwrite();
    tasks.forEach(task -> overwrite.deleteFile(task.file()));
    copy(table, tasks, () -> true, edit, overwrite::addFile);
    overwrite.commit();
  }

  /** Writes the picked rows of some files, all of one partition, once they are edited. */
  private static void copy(
      Table table,
      List<FileScanTask> tasks,
      BooleanSupplier isPicked,
      Consumer<GenericRowData> edit,
      Consumer<DataFile> written)
      throws IOException {
    RowType type = FlinkSchemaUtil.convert(table.schema());
    ChangeReader reader =
        new ChangeReader(table, new Selection(table.schema(), Expressions.alwaysTrue()));
    try (ViewFiles files =
        new ViewFiles(
            table,
            table.schema(),
            table.spec(),
            false,
            part -> written.accept(part.dataFile(table)))) {
      for (FileScanTask task : tasks) {
        for (FileChange range : FileChange.added(task, new TaskJson(table))) {
          try (ChangedBatches batches = reader.batches(range, List.of(), 0)) {
            for (Batch rows = batches.next(); rows != null; rows = batches.next()) {
              for (int i = 0; i < rows.size; i++) {
                if (isPicked.getAsBoolean()) {
                  GenericRowData row = new GenericRowData(type.getFieldCount());
                  for (int column = 0; column < row.getArity(); column++) {
                    row.setField(
                        column, Storage.valueOf(rows.column(column), i, type.getTypeAt(column)));
                  }
                  edit.accept(row);
                  files.write(row, 1);
                }
              }
            }
          }
        }
      }
      files.finishFile();
    }
  }
}
