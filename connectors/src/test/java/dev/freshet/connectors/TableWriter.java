package dev.freshet.connectors;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.GenericDeleteFilter;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FanoutDataWriter;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Plays another engine: changes a table in each of the ways that Iceberg has, with its generic
 * writers.
 */
public final class TableWriter {
  /** A way to remove rows. Position deletes are deletion vectors in format version 3. */
  public enum Deletion {
    COPY_ON_WRITE,
    POSITION,
    EQUALITY
  }

  private final Table table;

  public TableWriter(Table table) {
    this.table = table;
  }

  public Table table() {
    return table;
  }

  public static List<Object> row(Object... values) {
    return Arrays.asList(values);
  }

  /** The rows of a snapshot, by Iceberg's generic reader. A null snapshot has none. */
  public static List<List<Object>> rows(Table table, Long snapshotId) {
    return snapshotId == null
        ? List.of()
        : rows(table, snapshotId, SnapshotUtil.schemaFor(table, snapshotId));
  }

  /** The same, with the columns of another of the table's schemas. */
  public static List<List<Object>> rows(Table table, Long snapshotId, Schema schema) {
    List<List<Object>> rows = new ArrayList<>();
    if (snapshotId != null) {
      tasks(table.newScan().useSnapshot(snapshotId))
          .forEach(task -> rows.addAll(liveRows(table, task, schema).values()));
    }
    return rows;
  }

  public List<List<Object>> rows() {
    table.refresh();
    return rows(
        table, table.currentSnapshot() == null ? null : table.currentSnapshot().snapshotId());
  }

  @SafeVarargs
  public final TableWriter append(List<Object>... rows) {
    return appendAll(List.of(rows));
  }

  public TableWriter appendAll(List<List<Object>> rows) {
    AppendFiles append = table.newAppend();
    write(rows).forEach(append::appendFile);
    append.commit();
    return this;
  }

  /** Removes the rows that match and adds others, in one commit. */
  public void update(Deletion how, Predicate<List<Object>> matches, List<List<Object>> added) {
    table.refresh();
    if (how == Deletion.COPY_ON_WRITE) {
      OverwriteFiles overwrite = table.newOverwrite();
      for (FileScanTask task : tasks()) {
        Collection<List<Object>> live = liveRows(task).values();
        if (live.stream().anyMatch(matches)) {
          overwrite.deleteFile(task.file());
          write(live.stream().filter(matches.negate()).toList()).forEach(overwrite::addFile);
        }
      }
      write(added).forEach(overwrite::addFile);
      overwrite.commit();
      return;
    }
    RowDelta delta = table.newRowDelta();
    if (table.currentSnapshot() != null) {
      delta.validateFromSnapshot(table.currentSnapshot().snapshotId());
    }
    for (FileScanTask task : tasks()) {
      Map<Long, List<Object>> doomed = new TreeMap<>(liveRows(task));
      doomed.values().removeIf(matches.negate());
      if (doomed.isEmpty()) {
        continue;
      }
      if (how == Deletion.EQUALITY) {
        delta.addDeletes(equalityDeletes(task, doomed.values()));
      } else {
        Set<Long> positions = new TreeSet<>(doomed.keySet());
        if (usesVectors()) {
          positions.addAll(deletedPositions(task));
          positionDeleteFiles(task).forEach(delta::removeDeletes);
        }
        delta.addDeletes(positionDeletes(task, positions));
      }
    }
    write(added).forEach(delta::addRows);
    delta.commit();
  }

  /**
   * Deletes the rows that equal one of these in the given columns, from all partitions. The table's
   * first spec must have none.
   */
  public void deleteEverywhere(List<String> columns, List<List<Object>> rows) {
    Schema key = table.schema().select(columns);
    EqualityDeleteWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .deleteFileFormat(FileFormat.PARQUET)
            .equalityDeleteRowSchema(key)
            .equalityFieldIds(key.columns().stream().mapToInt(Types.NestedField::fieldId).toArray())
            .build()
            .newEqualityDeleteWriter(
                outputs(FileFormat.PARQUET).newOutputFile(), table.specs().get(0), null);
    try (writer) {
      for (List<Object> row : rows) {
        Record values = GenericRecord.create(key);
        columns.forEach(column -> values.setField(column, record(row).getField(column)));
        writer.write(values);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  /**
   * Adds a Parquet file that has no field ids, as {@code add_files} does. The table's first spec
   * must have no partitions.
   */
  public void addFile(Path path) {
    NameMapping mapping = MappingUtil.create(table.schema());
    table
        .updateProperties()
        .set(TableProperties.DEFAULT_NAME_MAPPING, NameMappingParser.toJson(mapping))
        .commit();
    InputFile file = table.io().newInputFile(path.toUri().toString());
    table
        .newAppend()
        .appendFile(
            DataFiles.builder(table.specs().get(0))
                .withInputFile(file)
                .withMetrics(ParquetUtil.fileMetrics(file, MetricsConfig.forTable(table), mapping))
                .build())
        .commit();
  }

  /** Picks the next files' format, statistics, page sizes and partition field, if any. */
  public void changeLayout(Random random, List<Term> fields) {
    table
        .updateProperties()
        .set("write.format.default", random.nextInt(4) == 0 ? "avro" : "parquet")
        .set(
            "write.metadata.metrics.default",
            pick(random, List.of("none", "counts", "truncate(1)", "truncate(3)", "full")))
        .set("write.parquet.page-row-limit", pick(random, List.of("5", "20000")))
        .set("write.parquet.row-group-size-bytes", pick(random, List.of("300", "1000000")))
        .set("write.parquet.dict-size-bytes", pick(random, List.of("64", "100000")))
        .set("write.parquet.bloom-filter-max-bytes", "1024")
        .set(
            "write.parquet.bloom-filter-enabled.column."
                + pick(random, table.schema().columns()).name(),
            "true")
        .commit();
    UpdatePartitionSpec none = table.updateSpec();
    table.spec().fields().forEach(field -> none.removeField(field.name()));
    none.commit();
    if (random.nextBoolean()) {
      table.updateSpec().addField(pick(random, fields)).commit();
    }
  }

  private static <T> T pick(Random random, List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Rewrites all live rows into new files, as a {@code replace} snapshot. */
  public void compact() {
    table.refresh();
    List<FileScanTask> tasks = tasks();
    if (!tasks.isEmpty()) {
      List<List<Object>> rows = rows(table, table.currentSnapshot().snapshotId(), table.schema());
      RewriteFiles rewrite =
          table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
      tasks.forEach(task -> rewrite.deleteFile(task.file()));
      write(rows).forEach(rewrite::addFile);
      rewrite.commit();
    }
  }

  /** Replaces each data file's position deletes by one new file or vector. */
  public void compactDeletes() {
    table.refresh();
    List<FileScanTask> tasks =
        tasks().stream().filter(task -> !positionDeleteFiles(task).isEmpty()).toList();
    if (!tasks.isEmpty()) {
      RewriteFiles rewrite =
          table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
      for (FileScanTask task : tasks) {
        positionDeleteFiles(task).forEach(rewrite::deleteFile);
        rewrite.addFile(
            positionDeletes(task, deletedPositions(task)),
            positionDeleteFiles(task).get(0).dataSequenceNumber());
      }
      rewrite.commit();
    }
  }

  public void expireAllButCurrent() {
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
  }

  /** Makes one random commit of any kind that the table's format version allows. */
  public void randomCommit(Random random, Supplier<List<Object>> newRow) {
    table.refresh();
    List<List<Object>> added = Stream.generate(newRow).limit(random.nextInt(8)).toList();
    int salt = random.nextInt();
    Predicate<List<Object>> some =
        row -> Math.floorMod(row.toString().hashCode() * 31 + salt, 7) < 2;
    int choice = random.nextInt(10);
    if (choice < 3 || table.currentSnapshot() == null) {
      appendAll(added);
    } else if (choice < 8) {
      update(
          Deletion.values()[TableUtil.formatVersion(table) == 1 ? 0 : random.nextInt(3)],
          some,
          added);
    } else if (choice == 8) {
      compactDeletes();
      compact();
    } else if (table.currentSnapshot().parentId() != null
        && table.snapshot(table.currentSnapshot().parentId()) != null) {
      table.manageSnapshots().rollbackTo(table.currentSnapshot().parentId()).commit();
    }
  }

  private boolean usesVectors() {
    return TableUtil.formatVersion(table) >= 3;
  }

  private List<FileScanTask> tasks() {
    return tasks(table.newScan());
  }

  private static List<FileScanTask> tasks(TableScan scan) {
    try (CloseableIterable<FileScanTask> tasks = scan.planFiles()) {
      return StreamSupport.stream(tasks.spliterator(), false).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<DeleteFile> positionDeleteFiles(FileScanTask task) {
    return task.deletes().stream()
        .filter(file -> file.content() == FileContent.POSITION_DELETES)
        .toList();
  }

  private Set<Long> deletedPositions(FileScanTask task) {
    Set<Long> positions = new TreeSet<>();
    if (!positionDeleteFiles(task).isEmpty()) {
      new BaseDeleteLoader(file -> table.io().newInputFile(file.location()))
          .loadPositionDeletes(positionDeleteFiles(task), task.file().location())
          .forEach(positions::add);
    }
    return positions;
  }

  private Map<Long, List<Object>> liveRows(FileScanTask task) {
    return liveRows(table, task, table.schema());
  }

  private static Map<Long, List<Object>> liveRows(Table table, FileScanTask task, Schema schema) {
    Schema numbered = TypeUtil.join(schema, new Schema(MetadataColumns.ROW_POSITION));
    GenericDeleteFilter deletes = new GenericDeleteFilter(table.io(), task, schema, numbered);
    int width = schema.columns().size();
    String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
    Map<Long, List<Object>> rows = new TreeMap<>();
    try (CloseableIterable<Record> records =
        FormatModelRegistry.<Record, Object>readBuilder(
                task.file().format(), Record.class, table.io().newInputFile(task.file().location()))
            .project(deletes.requiredSchema())
            .withNameMapping(mapping == null ? null : NameMappingParser.fromJson(mapping))
            .build()) {
      deletes
          .filter(records)
          .forEach(record -> rows.put(record.get(width, Long.class), values(record, width)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return rows;
  }

  private static List<Object> values(Record record, int width) {
    return IntStream.range(0, width).mapToObj(record::get).toList();
  }

  private Record record(List<Object> row) {
    Record record = GenericRecord.create(table.schema());
    IntStream.range(0, row.size()).forEach(i -> record.set(i, row.get(i)));
    return record;
  }

  private OutputFileFactory outputs(FileFormat format) {
    return OutputFileFactory.builderFor(table, 0, 0).format(format).build();
  }

  private GenericFileWriterFactory writers() {
    return new GenericFileWriterFactory.Builder(table)
        .deleteFileFormat(FileFormat.PARQUET)
        .equalityDeleteRowSchema(table.schema())
        .equalityFieldIds(
            table.schema().columns().stream()
                .filter(column -> column.type().isPrimitiveType())
                .mapToInt(Types.NestedField::fieldId)
                .toArray())
        .build();
  }

  private List<DataFile> write(List<List<Object>> rows) {
    FanoutDataWriter<Record> writer =
        new FanoutDataWriter<>(
            writers(),
            OutputFileFactory.builderFor(table, 0, 0).build(),
            table.io(),
            Long.MAX_VALUE);
    try (writer) {
      for (List<Object> row : rows) {
        PartitionKey key = new PartitionKey(table.spec(), table.schema());
        key.partition(new InternalRecordWrapper(table.schema().asStruct()).wrap(record(row)));
        writer.write(record(row), table.spec(), key);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return writer.result().dataFiles();
  }

  private DeleteFile equalityDeletes(FileScanTask task, Collection<List<Object>> rows) {
    EqualityDeleteWriter<Record> writer =
        writers()
            .newEqualityDeleteWriter(
                outputs(FileFormat.PARQUET).newOutputFile(), task.spec(), task.file().partition());
    try (writer) {
      rows.forEach(row -> writer.write(record(row)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return writer.toDeleteFile();
  }

  private DeleteFile positionDeletes(FileScanTask task, Set<Long> positions) {
    try {
      if (usesVectors()) {
        BaseDVFileWriter writer = new BaseDVFileWriter(outputs(FileFormat.PUFFIN), path -> null);
        positions.forEach(
            position ->
                writer.delete(
                    task.file().location(), position, task.spec(), task.file().partition()));
        writer.close();
        return writer.result().deleteFiles().get(0);
      }
      PositionDeleteWriter<Record> writer =
          writers()
              .newPositionDeleteWriter(
                  outputs(FileFormat.PARQUET).newOutputFile(),
                  task.spec(),
                  task.file().partition());
      positions.forEach(
          position ->
              writer.write(PositionDelete.<Record>create().set(task.file().location(), position)));
      writer.close();
      return writer.toDeleteFile();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
