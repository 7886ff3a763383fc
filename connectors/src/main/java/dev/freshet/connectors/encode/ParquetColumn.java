package dev.freshet.connectors.encode;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.expression.ViewFailure;
import java.io.IOException;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.iceberg.DoubleFieldMetrics;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.FloatFieldMetrics;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** One column of a file that is being written: turns its vectors into the values Parquet stores. */
final class ParquetColumn {
  private final Types.NestedField field;
  private final LogicalType type;
  private final ColumnDescriptor descriptor;
  private final PlainEncoder encoder;

  // Parquet's footer has no count of NaNs, and no bounds where there is one.
  private final FloatFieldMetrics.Builder floats;
  private final DoubleFieldMetrics.Builder doubles;
  private long nulls;

  ParquetColumn(Types.NestedField field, LogicalType type, ColumnDescriptor descriptor) {
    this.field = field;
    this.type = type;
    this.descriptor = descriptor;
    this.encoder = PlainEncoder.of(descriptor.getPrimitiveType(), field.type());
    this.floats = new FloatFieldMetrics.Builder(field.fieldId());
    this.doubles = new DoubleFieldMetrics.Builder(field.fieldId());
  }

  ChunkWriter newChunk(ParquetSettings settings, ColumnChunkPageWriteStore store) {
    return new ChunkWriter(descriptor, encoder, settings, store, settings.newBloomFilter(field));
  }

  long plainBytes(Vector vector) {
    return encoder.bytes(vector);
  }

  void write(Vector vector, long plainBytes, ChunkWriter chunk) throws IOException {
    Vector present = stored(withoutNulls(vector));
    if (present.size < vector.size && field.isRequired()) {
      throw new ViewFailure("column " + field.name() + " is NOT NULL, and a row has a null in it");
    }
    nulls += vector.size - present.size;
    if (present instanceof LongVector bits && is(Type.TypeID.DOUBLE)) {
      for (int row = 0; row < bits.size; row++) {
        doubles.addValue(Double.longBitsToDouble(bits.values[row]));
      }
    } else if (present instanceof LongVector bits && is(Type.TypeID.FLOAT)) {
      for (int row = 0; row < bits.size; row++) {
        floats.addValue(Float.intBitsToFloat((int) bits.values[row]));
      }
    }
    chunk.add(vector, present, plainBytes);
  }

  private boolean is(Type.TypeID id) {
    return field.type().typeId() == id;
  }

  private static Vector withoutNulls(Vector vector) {
    boolean[] isNull = vector.nulls;
    if (isNull == null) {
      return vector;
    }
    int[] rows = new int[vector.size];
    int count = 0;
    for (int row = 0; row < rows.length; row++) {
      rows[count] = row;
      count += isNull[row] ? 0 : 1;
    }
    return count == rows.length ? vector : vector.take(rows, count);
  }

  /** Iceberg keeps times and timestamps in microseconds. */
  private Vector stored(Vector present) {
    boolean isTime = is(Type.TypeID.TIME);
    if (!isTime && !(is(Type.TypeID.TIMESTAMP) && present instanceof ObjectVector)) {
      return present;
    }
    long[] micros = new long[present.size];
    for (int row = 0; row < micros.length; row++) {
      micros[row] =
          isTime
              ? ((LongVector) present).values[row] * 1000
              : Storage.unbox(requireNonNull(((ObjectVector) present).values[row]), type);
    }
    return new LongVector(micros, micros.length, null);
  }

  /** The metrics that cannot be had from the footer. */
  Stream<FieldMetrics<?>> metrics() {
    if (is(Type.TypeID.DOUBLE)) {
      return Stream.of(withNulls(doubles.build()));
    }
    return is(Type.TypeID.FLOAT) ? Stream.of(withNulls(floats.build())) : Stream.empty();
  }

  private <T> FieldMetrics<T> withNulls(FieldMetrics<T> present) {
    return new FieldMetrics<>(
        present.id(),
        present.valueCount() + nulls,
        nulls,
        present.nanValueCount(),
        present.lowerBound(),
        present.upperBound(),
        field.type());
  }
}
