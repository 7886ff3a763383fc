package dev.freshet.connectors.diff;

import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.ParquetScan;
import dev.freshet.connectors.parquet.RowWeights;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.LongVector;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.data.RowDataUtil;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** The values that some equality delete files, all on the same columns, take from a table. */
record EqualityDeletes(Schema columns, SoughtRows values) {
  private record Key(Set<String> files, Types.StructType columns) {}

  /** A delete file never changes, and applies to many data files. */
  private static final Cache<Key, EqualityDeletes> LOADED =
      Caffeine.newBuilder()
          .softValues()
          .maximumSize(64)
          .expireAfterAccess(Duration.ofMinutes(1))
          .build();

  /** One for each set of columns among the files. */
  static List<EqualityDeletes> of(Table table, Schema schema, Collection<DeleteFile> files) {
    return files.stream()
        .collect(Collectors.groupingBy(file -> Set.copyOf(file.equalityFieldIds())))
        .entrySet()
        .stream()
        .map(
            alike -> {
              Schema columns = TypeUtil.select(schema, alike.getKey());
              Set<String> locations =
                  alike.getValue().stream().map(DeleteFile::location).collect(Collectors.toSet());
              return LOADED.get(
                  new Key(locations, columns.asStruct()),
                  unused -> load(table, columns, alike.getValue()));
            })
        .toList();
  }

  private static EqualityDeletes load(Table table, Schema columns, List<DeleteFile> files) {
    RowType type = FlinkSchemaUtil.convert(columns);
    SoughtRows values = new SoughtRows(type);
    BatchBuilder rows = new BatchBuilder(type);
    for (StructLike deleted : DeletedRows.loader(table).loadEqualityDeletes(files, columns)) {
      GenericRowData row = new GenericRowData(type.getFieldCount());
      boolean canMatch = true;
      for (int i = 0; i < row.getArity(); i++) {
        Type column = columns.columns().get(i).type();
        Object value = deleted.get(i, Object.class);
        // No row that is read has a time finer than Flink's.
        canMatch &=
            !(column instanceof Types.TimeType && value instanceof Long time && time % 1000 != 0);
        row.setField(i, RowDataUtil.convertConstant(column, value));
      }
      if (canMatch) {
        rows.add(row);
      }
      if (rows.size() == Batch.TARGET_ROWS) {
        values.add(rows.build());
      }
    }
    if (rows.size() > 0) {
      values.add(rows.build());
    }
    return new EqualityDeletes(columns, values);
  }

  /** Sets the positions of the deleted rows, among those that the weights and the request read. */
  void mark(ParquetFile data, RowWeights among, ParquetScan.Request request, BitSet deleted) {
    if (values.areAllFound()) {
      return;
    }
    Function<Batch, int[]> finder = values.finder();
    DeletedRows.forEachBatch(
        new ParquetScan(
            data, Selection.numbered(columns), among, request.withFilters(values.filters())),
        batch -> {
          long[] positions = ((LongVector) batch.column(columns.columns().size())).values;
          int[] numbers = finder.apply(batch);
          for (int row = 0; row < batch.size; row++) {
            if (numbers[row] >= 0) {
              deleted.set((int) positions[row]);
            }
          }
        });
  }
}
