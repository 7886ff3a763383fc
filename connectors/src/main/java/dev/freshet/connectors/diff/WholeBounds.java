package dev.freshet.connectors.diff;

import dev.freshet.operators.batch.LongVector;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A filter that a column's values all pass, where those are longs: their list if they are few, and
 * else the ranges in which they lie. It stays short however many they are.
 */
@Internal
public final class WholeBounds {
  /** The values' span is cut into so many parts, and a range ends where a part is empty. */
  private static final int PARTS = 1024;

  /** Of more ranges, neighbours are joined. */
  private static final int MOST_RANGES = 32;

  private WholeBounds() {}

  /** The column's type must be one that {@link RowBounds#prunes}. */
  public static Expression of(Types.NestedField column, LongVector values, boolean nullPasses) {
    Set<Long> few = new TreeSet<>();
    long low = Long.MAX_VALUE;
    long high = Long.MIN_VALUE;
    boolean hasNull = false;
    for (int row = 0; row < values.size; row++) {
      if (values.isNull(row)) {
        hasNull = true;
        continue;
      }
      low = Math.min(low, values.values[row]);
      high = Math.max(high, values.values[row]);
      if (few.size() <= RowBounds.LIST_VALUES) {
        few.add(values.values[row]);
      }
    }
    Expression present =
        few.isEmpty()
            ? Expressions.alwaysFalse()
            : few.size() <= RowBounds.LIST_VALUES
                ? Expressions.in(
                    column.name(), few.stream().map(each -> value(each, column.type())).toList())
                : anyOf(column, ranges(values, low, high));
    return hasNull && nullPasses
        ? Expressions.or(present, Expressions.isNull(column.name()))
        : present;
  }

  private record Range(long low, long high) {}

  private static List<Range> ranges(LongVector values, long low, long high) {
    int shift =
        Math.max(0, Long.numberOfLeadingZeros(PARTS - 1) - Long.numberOfLeadingZeros(high - low));
    long[] least = new long[PARTS];
    long[] greatest = new long[PARTS];
    Arrays.fill(least, Long.MAX_VALUE);
    Arrays.fill(greatest, Long.MIN_VALUE);
    for (int row = 0; row < values.size; row++) {
      if (!values.isNull(row)) {
        long value = values.values[row];
        int part = (int) ((value - low) >>> shift);
        least[part] = Math.min(least[part], value);
        greatest[part] = Math.max(greatest[part], value);
      }
    }
    for (int gap = 1; ; gap *= 2) {
      List<Range> ranges = new ArrayList<>();
      int last = 0;
      for (int part = 0; part < PARTS; part++) {
        if (least[part] <= greatest[part]) {
          boolean goesOn = !ranges.isEmpty() && part - last <= gap;
          long start = goesOn ? ranges.remove(ranges.size() - 1).low() : least[part];
          ranges.add(new Range(start, greatest[part]));
          last = part;
        }
      }
      if (ranges.size() <= MOST_RANGES) {
        return ranges;
      }
    }
  }

  private static Expression anyOf(Types.NestedField column, List<Range> ranges) {
    return ranges.stream()
        .map(
            range ->
                Expressions.and(
                    Expressions.greaterThanOrEqual(column.name(), value(range.low, column.type())),
                    Expressions.lessThanOrEqual(column.name(), value(range.high, column.type()))))
        .reduce(Expressions::or)
        .orElseThrow();
  }

  /** A key may be wider than its column, and Iceberg narrows it. */
  public static Object value(long stored, Type type) {
    return type instanceof Types.DecimalType decimal
        ? BigDecimal.valueOf(stored, decimal.scale())
        : (Object) stored;
  }
}
