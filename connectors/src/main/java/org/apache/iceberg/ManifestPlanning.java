package org.apache.iceberg;

import java.util.List;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.transforms.Transform;

/** Leans on the package-private parts of Iceberg's planning of scans. */
@Internal
public final class ManifestPlanning {
  private ManifestPlanning() {}

  /**
   * Finds the deletes that apply to a data file, which needs its statistics for those by equality.
   */
  public static Function<DataFile, List<DeleteFile>> deleteIndex(
      Table table, List<DeleteFile> deletes) {
    if (deletes.isEmpty()) {
      return file -> List.of();
    }
    DeleteFileIndex index =
        DeleteFileIndex.builderFor(deletes)
            .schemasById(table.schemas())
            .specsById(table.specs())
            .build();
    return file -> List.of(index.forDataFile(file));
  }

  /** What a scan reads of a manifest. */
  public static List<String> columns(boolean withStatistics) {
    return withStatistics ? BaseScan.SCAN_WITH_STATS_COLUMNS : BaseScan.SCAN_COLUMNS;
  }

  public static PartitionField field(int source, int id, String name, Transform<?, ?> transform) {
    return new PartitionField(source, id, name, transform);
  }

  /** A spec of some of another's fields, which keep their ids. */
  public static PartitionSpec spec(Schema schema, List<PartitionField> fields) {
    PartitionSpec.Builder spec = PartitionSpec.builderFor(schema).checkConflicts(false);
    fields.forEach(
        field -> spec.add(field.sourceId(), field.fieldId(), field.name(), field.transform()));
    return spec.build();
  }
}
