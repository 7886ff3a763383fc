package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.BaseFileScanTask;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestPlanning;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.ScanTaskParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ResidualEvaluator;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/**
 * Writes one table's scan tasks in Iceberg's JSON, with no more than a reader needs. The schema has
 * just the columns that partition the file or that its deletes compare, so a task's size does not
 * grow with the table's width. The spec leaves out the fields whose columns were dropped.
 */
@Internal
public final class TaskJson {
  /** A narrow spec, and for each of its fields the place in the file's own partition. */
  private record Shape(
      PartitionSpec spec, List<Integer> places, String schemaJson, String specJson) {}

  /**
   * The process that plans a task mostly reads it too, and asks for it several times. Each is kept
   * no longer than its text is.
   */
  private static final Cache<String, FileScanTask> PARSED =
      Caffeine.newBuilder().weakKeys().maximumSize(1000).executor(Runnable::run).build();

  private final Table table;
  private final Map<List<Object>, Shape> shapes = new HashMap<>();

  public TaskJson(Table table) {
    this.table = table;
  }

  String of(FileScanTask task) {
    DataFile file = task.file();
    Set<Integer> compared =
        task.deletes().stream()
            .filter(deletes -> deletes.content() == FileContent.EQUALITY_DELETES)
            .flatMap(deletes -> deletes.equalityFieldIds().stream())
            .collect(Collectors.toSet());
    Shape shape =
        shapes.computeIfAbsent(
            List.of(file.specId(), compared),
            unused -> shape(requireNonNull(table.specs().get(file.specId())), compared));
    PartitionData partition = new PartitionData(shape.spec().partitionType());
    for (int i = 0; i < shape.places().size(); i++) {
      partition.set(i, file.partition().get(shape.places().get(i), Object.class));
    }
    DataFile bare =
        DataFiles.builder(shape.spec())
            .withPath(file.location())
            .withFormat(file.format())
            .withPartition(partition)
            .withFileSizeInBytes(file.fileSizeInBytes())
            .withRecordCount(file.recordCount())
            .withEncryptionKeyMetadata(file.keyMetadata())
            .build();
    FileScanTask narrow =
        new BaseFileScanTask(
            bare,
            task.deletes().stream()
                .map(each -> inPartition(each, shape.spec(), partition))
                .toArray(DeleteFile[]::new),
            shape.schemaJson(),
            shape.specJson(),
            ResidualEvaluator.unpartitioned(Expressions.alwaysTrue()));
    String json = ScanTaskParser.toJson(narrow);
    PARSED.put(json, narrow);
    return json;
  }

  static FileScanTask parse(String json) {
    return requireNonNull(PARSED.get(json, unused -> ScanTaskParser.fromJson(json, true)));
  }

  /** The JSON has one spec for a task, though deletes without a partition apply to any file. */
  private static DeleteFile inPartition(
      DeleteFile file, PartitionSpec spec, PartitionData partition) {
    FileMetadata.Builder copy =
        FileMetadata.deleteFileBuilder(spec)
            .withPath(file.location())
            .withFormat(file.format())
            .withPartition(partition)
            .withFileSizeInBytes(file.fileSizeInBytes())
            .withRecordCount(file.recordCount())
            .withEncryptionKeyMetadata(file.keyMetadata());
    if (file.content() == FileContent.EQUALITY_DELETES) {
      return copy.ofEqualityDeletes(
              file.equalityFieldIds().stream().mapToInt(Integer::intValue).toArray())
          .build();
    }
    Optional.ofNullable(file.referencedDataFile()).ifPresent(copy::withReferencedDataFile);
    Optional.ofNullable(file.contentOffset()).ifPresent(copy::withContentOffset);
    Optional.ofNullable(file.contentSizeInBytes()).ifPresent(copy::withContentSizeInBytes);
    return copy.ofPositionDeletes().build();
  }

  private Shape shape(PartitionSpec spec, Set<Integer> compared) {
    List<Integer> places =
        IntStream.range(0, spec.fields().size())
            .filter(i -> table.schema().findField(spec.fields().get(i).sourceId()) != null)
            .boxed()
            .toList();
    Set<Integer> ids = new HashSet<>(compared);
    places.forEach(i -> ids.add(spec.fields().get(i).sourceId()));
    Schema schema = columns(ids);
    PartitionSpec narrow =
        ManifestPlanning.spec(schema, places.stream().map(spec.fields()::get).toList());
    return new Shape(
        narrow, places, SchemaParser.toJson(schema), PartitionSpecParser.toJson(narrow));
  }

  /** Deletes may compare a column that was dropped since, and whose name another has taken. */
  private Schema columns(Set<Integer> ids) {
    List<Types.NestedField> found = new ArrayList<>(TypeUtil.select(table.schema(), ids).columns());
    for (int id : ids) {
      if (table.schema().findField(id) == null) {
        table.schemas().values().stream()
            .sorted(Comparator.comparingInt(Schema::schemaId).reversed())
            .flatMap(schema -> Stream.ofNullable(schema.asStruct().field(id)))
            .findFirst()
            .ifPresent(
                old ->
                    found.add(
                        Types.NestedField.from(old)
                            .asOptional()
                            .withName("$dropped" + id)
                            .build()));
      }
    }
    return new Schema(found);
  }
}
