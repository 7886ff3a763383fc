package dev.freshet.planner.query;

import dev.freshet.operators.row.ValueCodec;
import java.util.List;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** The Iceberg types in which a query's columns are stored. */
@Internal
public final class StoredTypes {
  private StoredTypes() {}

  /** Whether Flink has a type for all that a table's column holds. */
  public static boolean isReadable(Types.NestedField column) {
    return TypeUtil.find(
            column.type(),
            type ->
                type instanceof Types.GeometryType
                    || type instanceof Types.GeographyType
                    || type instanceof Types.UnknownType)
        == null;
  }

  /** A table's columns, with bytes in the place of each that is not readable. */
  public static RowType shownToFlink(Schema table) {
    return FlinkSchemaUtil.convert(
        new Schema(
            table.columns().stream()
                .map(
                    column ->
                        isReadable(column)
                            ? column
                            : Types.NestedField.optional(
                                column.fieldId(), column.name(), Types.BinaryType.get()))
                .toList()));
  }

  /** Whether a value comes back from an Iceberg file as it went in. */
  public static boolean isStorable(RelDataType type) {
    return isStorable(FlinkTypeFactory.toLogicalType(type));
  }

  private static boolean isStorable(LogicalType type) {
    return switch (type.getTypeRoot()) {
      case NULL, INTERVAL_DAY_TIME, INTERVAL_YEAR_MONTH -> false;
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          LogicalTypeChecks.getPrecision(type) <= 6;
      default ->
          ValueCodec.supports(type)
              && type.getChildren().stream().allMatch(StoredTypes::isStorable);
    };
  }

  /** Every column is optional, and the field ids are those that a new table gives. */
  public static Schema schema(List<String> names, RelDataType row) {
    List<DataType> types =
        row.getFieldList().stream()
            .map(field -> DataTypes.of(FlinkTypeFactory.toLogicalType(field.getType()).copy(true)))
            .toList();
    return TypeUtil.assignIncreasingFreshIds(
        FlinkSchemaUtil.convert(ResolvedSchema.physical(names, types)));
  }
}
