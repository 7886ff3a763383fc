package dev.freshet.planner.inprocess;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.row.ValueCodec;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Copies the values of one column out of rows that their maker writes over, and pays for them. */
final class Keeper {
  private static final int VALUE_BYTES = 24;

  private final RowData.FieldGetter getter;
  private final TypeSerializer<Object> serializer;
  private final @Nullable ValueCodec measure;
  private final ByteSink encoded = new ByteSink();
  private final Budget budget;

  private Keeper(LogicalType type, RowData.FieldGetter getter, Budget budget) {
    this.getter = getter;
    this.serializer = InternalSerializers.create(type.copy(true));
    this.measure =
        type.isAnyOf(LogicalTypeFamily.NUMERIC, LogicalTypeFamily.DATETIME)
                || !ValueCodec.supports(type)
            ? null
            : new ValueCodec(type, false, false);
    this.budget = budget;
  }

  static List<Keeper> of(RowType type, Budget budget) {
    RowData.FieldGetter[] getters = RowCodec.getters(type);
    return IntStream.range(0, getters.length)
        .mapToObj(i -> new Keeper(type.getTypeAt(i), getters[i], budget))
        .toList();
  }

  @Nullable Object from(RowData row) {
    Object value = getter.getFieldOrNull(row);
    if (value == null) {
      return null;
    }
    if (measure != null) {
      measure.write(value, encoded.clear());
    }
    budget.spend(measure == null ? VALUE_BYTES : 4L * VALUE_BYTES + encoded.size());
    return serializer.copy(value);
  }
}
