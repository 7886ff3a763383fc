package dev.freshet.connectors.write;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.Dictionary;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.hash.KeyTable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.BucketUtil;

/**
 * Splits a batch by partition. It first groups rows that must be in the same partition, so that
 * Iceberg's transforms, which box their values, run once for each group.
 */
final class PartitionSplitter {
  private static final long HOUR_MICROS = TimeUnit.HOURS.toMicros(1);

  /** Rows to which {@code coarsen} gives equal values are equal in one partition field. */
  private record Source(int column, LogicalType type, UnaryOperator<Vector> coarsen) {}

  private final List<Source> sources = new ArrayList<>();
  private final PartitionKey key;
  private final BatchRow row;
  private final RowDataWrapper wrapper;

  PartitionSplitter(Schema schema, PartitionSpec spec) {
    RowType type = FlinkSchemaUtil.convert(schema);
    key = new PartitionKey(spec, schema);
    row = new BatchRow(type);
    wrapper = new RowDataWrapper(type, schema.asStruct());
    for (PartitionField field : spec.fields()) {
      for (int i = 0; i < type.getFieldCount(); i++) {
        Types.NestedField column = schema.columns().get(i);
        if (!field.transform().isVoid() && new Schema(column).findField(field.sourceId()) != null) {
          sources.add(source(field.transform().toString(), i, column.type(), type.getTypeAt(i)));
        }
      }
    }
  }

  private static Source source(String transform, int column, Type stored, LogicalType type) {
    Type.TypeID id = stored.typeId();
    if (id == Type.TypeID.TIMESTAMP
        && List.of("year", "month", "day", "hour").contains(transform)) {
      return new Source(column, type, PartitionSplitter::hours);
    } else if (transform.startsWith("bucket[")
        && List.of(Type.TypeID.INTEGER, Type.TypeID.LONG, Type.TypeID.DATE, Type.TypeID.STRING)
            .contains(id)) {
      int count = Integer.parseInt(transform.replaceAll("\\D", ""));
      return new Source(column, new BigIntType(), values -> buckets(values, count));
    }
    return new Source(column, type, values -> BytesVector.unshared(values, 4 * values.size));
  }

  /** Times before 1970 stay as they are, since Iceberg does not round quite all of them down. */
  private static Vector hours(Vector timestamps) {
    if (!(timestamps instanceof LongVector micros)) {
      return timestamps;
    }
    long[] hours = new long[micros.size];
    Arrays.setAll(hours, i -> micros.values[i] / (micros.values[i] < 0 ? 1 : HOUR_MICROS));
    return new LongVector(hours, hours.length, micros.nulls);
  }

  private static Vector buckets(Vector values, int count) {
    long[] buckets = new long[values.size];
    for (int i = 0; i < buckets.length; i++) {
      if (!values.isNull(i)) {
        buckets[i] = (hash(values, i) & Integer.MAX_VALUE) % count;
      }
    }
    return new LongVector(buckets, buckets.length, values.nulls);
  }

  private static int hash(Vector values, int index) {
    if (values instanceof BytesVector strings) {
      Dictionary entries = strings.dictionary;
      int start = entries.starts[strings.codes[index]];
      return BucketUtil.hash(
          ByteBuffer.wrap(entries.data, start, entries.ends[strings.codes[index]] - start));
    }
    return BucketUtil.hash(((LongVector) values).values[index]);
  }

  /** Each partition's rows, ascending. */
  Map<PartitionKey, int[]> split(Batch rows) {
    int[] groups =
        new KeyTable(sources.stream().map(Source::type).toList())
            .add(
                new Batch(
                    rows.size,
                    sources.stream()
                        .map(source -> source.coarsen().apply(rows.column(source.column())))
                        .toArray(Vector[]::new)));
    Map<PartitionKey, Integer> numbers = new LinkedHashMap<>();
    int[] partitionOf = new int[rows.size];
    int[] counts = new int[rows.size];
    // Groups are numbered in the order of their first rows.
    for (int i = 0, met = 0; i < rows.size; i++) {
      if (groups[i] == met) {
        key.partition(wrapper.wrap(row.at(rows, i)));
        partitionOf[met++] = numbers.computeIfAbsent(key.copy(), unused -> numbers.size());
      }
      counts[partitionOf[groups[i]]]++;
    }
    int[][] members = new int[numbers.size()][];
    Arrays.setAll(members, partition -> new int[counts[partition]]);
    for (int i = rows.size - 1; i >= 0; i--) {
      int partition = partitionOf[groups[i]];
      members[partition][--counts[partition]] = i;
    }
    Map<PartitionKey, int[]> split = new LinkedHashMap<>();
    numbers.forEach((partition, number) -> split.put(partition, members[number]));
    return split;
  }
}
