package dev.freshet.connectors.diff;

import dev.freshet.connectors.parquet.ParquetFile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.DeleteFilter;
import org.apache.iceberg.data.parquet.InternalReader;
import org.apache.iceberg.flink.data.RowDataUtil;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.CloseableIterator;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PartitionUtil;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rows of a file that has the INT96 timestamps of Spark and Hive. Iceberg's reader for
 * Flink fails on those, so this converts the rows of its internal one.
 */
final class Int96Rows {
  private Int96Rows() {}

  /** Not beside a column of nanoseconds, for which that reader would give microseconds. */
  static boolean areNeeded(Table table, FileScanTask task, Schema columns) {
    return ParquetFile.isPlain(task.file())
        && (has(columns, Type.TypeID.TIMESTAMP) || has(task.schema(), Type.TypeID.TIMESTAMP))
        && !has(columns, Type.TypeID.TIMESTAMP_NANO)
        && new ParquetFile(table.io(), task.file(), mappingOf(table), Map.of(), false).hasInt96();
  }

  private static boolean has(Schema columns, Type.TypeID wanted) {
    return TypeUtil.find(columns, type -> type.typeId() == wanted) != null;
  }

  private static @Nullable String mappingOf(Table table) {
    return table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
  }

  /** The schema has the columns, and those that the task's deletes compare. It prunes nothing. */
  static CloseableIterator<RowData> open(
      Table table, FileScanTask task, Schema schema, Schema columns) {
    DeleteFilter<StructLike> deletes =
        new DeleteFilter<>(task.file().location(), task.deletes(), schema, columns) {
          @Override
          protected StructLike asStructLike(StructLike row) {
            return row;
          }

          @Override
          protected InputFile getInputFile(String location) {
            return table.io().newInputFile(location);
          }
        };
    Schema read = deletes.requiredSchema();
    Parquet.ReadBuilder file =
        Parquet.read(table.io().newInputFile(task.file()))
            .project(read)
            .split(task.start(), task.length())
            .createReaderFunc(
                stored -> InternalReader.create(read, stored, PartitionUtil.constantsMap(task)));
    Optional.ofNullable(mappingOf(table))
        .map(NameMappingParser::fromJson)
        .ifPresent(file::withNameMapping);
    // The columns that only the deletes need come last.
    return CloseableIterable.transform(
            deletes.filter(file.build()), row -> rowOf(columns.asStruct(), row))
        .iterator();
  }

  private static RowData rowOf(Types.StructType type, StructLike values) {
    GenericRowData row = new GenericRowData(type.fields().size());
    for (int i = 0; i < row.getArity(); i++) {
      row.setField(i, convert(type.fields().get(i).type(), values.get(i, Object.class)));
    }
    return row;
  }

  private static @Nullable Object convert(Type type, @Nullable Object value) {
    if (value instanceof StructLike struct) {
      return rowOf(type.asStructType(), struct);
    } else if (value instanceof List<?> list) {
      return new GenericArrayData(
          list.stream().map(each -> convert(type.asListType().elementType(), each)).toArray());
    } else if (value instanceof Map<?, ?> map) {
      Map<@Nullable Object, @Nullable Object> entries = new HashMap<>();
      map.forEach(
          (key, each) ->
              entries.put(
                  convert(type.asMapType().keyType(), key),
                  convert(type.asMapType().valueType(), each)));
      return new GenericMapData(entries);
    }
    return RowDataUtil.convertConstant(type, value);
  }
}
