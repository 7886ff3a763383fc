package dev.freshet.connectors.diff;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import dev.freshet.operators.batch.LongVector;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A filter that some rows all pass, for pruning files by their statistics. */
@Internal
public final class RowBounds {
  /** Iceberg does not prune on a longer {@code IN} list. */
  static final int LIST_VALUES = 200;

  /** Of more values than this, only the range is kept. */
  private static final int MAX_VALUES = 20 * LIST_VALUES;

  /** A longer text would cost more memory, in its copies, than its pruning is worth. */
  private static final int LONGEST_TEXT = 4096;

  private final Comparator<Object> order;
  private final TreeSet<Object> values;
  private boolean complete = true;
  private boolean hasNull;
  private boolean hasLongText;

  /** Gathers the values of one column, whose type {@link #prunes}. */
  public RowBounds(Type type) {
    this.order = Comparators.forType(type.asPrimitiveType());
    this.values = new TreeSet<>(order);
  }

  /** The rows have the schema's columns. */
  public static Expression of(Schema schema, Batch rows) {
    RowType type = FlinkSchemaUtil.convert(schema);
    RowDataWrapper wrapper = new RowDataWrapper(type, schema.asStruct());
    BatchRow row = new BatchRow(type);
    Expression all = Expressions.alwaysTrue();
    for (int index = 0; index < schema.columns().size(); index++) {
      Types.NestedField column = schema.columns().get(index);
      if (!prunes(column.type())) {
        continue;
      } else if (rows.column(index) instanceof LongVector longs) {
        all = Expressions.and(all, WholeBounds.of(column, longs, true));
        continue;
      }
      RowBounds bounds = new RowBounds(column.type());
      for (int i = 0; i < rows.size && !bounds.hasLongText; i++) {
        bounds.add(wrapper.wrap(row.at(rows, i)).get(index, Object.class));
      }
      all = Expressions.and(all, bounds.filter(column.name()));
    }
    return all;
  }

  /**
   * The types that Iceberg and Flink compare alike, and whose statistics every writer gets right.
   */
  public static boolean prunes(Type type) {
    return switch (type.typeId()) {
      case INTEGER, LONG, DECIMAL, DATE, TIMESTAMP, STRING -> true;
      default -> false;
    };
  }

  public void add(@Nullable Object value) {
    if (value == null) {
      hasNull = true;
    } else if (value instanceof CharSequence text && text.length() > LONGEST_TEXT) {
      hasLongText = true;
    } else if (complete) {
      values.add(value);
      complete = values.size() <= MAX_VALUES;
    } else if (order.compare(value, values.first()) < 0) {
      values.pollFirst();
      values.add(value);
    } else if (order.compare(value, values.last()) > 0) {
      values.pollLast();
      values.add(value);
    }
  }

  public Expression filter(String name) {
    if (hasLongText) {
      return Expressions.alwaysTrue();
    }
    Expression present =
        values.isEmpty()
            ? Expressions.alwaysFalse()
            : complete
                ? anyOf(name, List.copyOf(values))
                : Expressions.and(
                    Expressions.greaterThanOrEqual(name, values.first()),
                    Expressions.lessThanOrEqual(name, values.last()));
    return hasNull ? Expressions.or(present, Expressions.isNull(name)) : present;
  }

  private static Expression anyOf(String name, List<Object> sorted) {
    int half = sorted.size() / 2;
    return sorted.size() <= LIST_VALUES
        ? Expressions.in(name, sorted)
        : Expressions.or(
            anyOf(name, sorted.subList(0, half)), anyOf(name, sorted.subList(half, sorted.size())));
  }

  /** A column's entry in the lower or the upper bounds of a file. */
  public static @Nullable Object bound(
      @Nullable Map<Integer, ByteBuffer> bounds, Types.NestedField column) {
    return bounds == null
        ? null
        : Conversions.fromByteBuffer(column.type(), bounds.get(column.fieldId()));
  }
}
