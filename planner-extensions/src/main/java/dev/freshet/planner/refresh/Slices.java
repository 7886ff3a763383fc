package dev.freshet.planner.refresh;

import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Some values of a partition column: single ones, ranges of them, or periods of time. */
final class Slices {
  private final Set<Object> values = new LinkedHashSet<>();
  private final List<List<Object>> ranges = new ArrayList<>();
  private final TreeMap<LocalDateTime, LocalDateTime> periods = new TreeMap<>();
  private boolean hasNull;

  /** A value in Iceberg's internal form. */
  void addValue(@Nullable Object value) {
    if (value == null) {
      hasNull = true;
    } else {
      values.add(value instanceof CharSequence text ? text.toString() : value);
    }
  }

  /** A range, like a period, leaves out its end. */
  void addRange(Object start, Object end) {
    ranges.add(List.of(start, end));
  }

  void addPeriod(LocalDateTime start, LocalDateTime end) {
    periods.merge(start, end, (a, b) -> a.isAfter(b) ? a : b);
  }

  /**
   * The filter on a column. In a column of whole numbers, a period stands for the numbers of its
   * years.
   */
  Expression on(Types.NestedField column) {
    String name = column.name();
    List<Expression> parts = new ArrayList<>();
    if (hasNull) {
      parts.add(Expressions.isNull(name));
    }
    // Not an IN list, on which Iceberg stops pruning when it is long.
    values.forEach(value -> parts.add(Expressions.equal(name, value)));
    ranges.forEach(range -> parts.add(between(name, range.get(0), range.get(1))));
    periods.forEach(
        (start, end) ->
            parts.add(between(name, toValue(start, column.type()), toValue(end, column.type()))));
    return anyOf(parts);
  }

  private static Expression between(String name, Object start, Object end) {
    return Expressions.and(
        Expressions.greaterThanOrEqual(name, start), Expressions.lessThan(name, end));
  }

  /** A balanced tree, since Iceberg walks expressions by recursion. */
  private static Expression anyOf(List<Expression> parts) {
    if (parts.size() <= 1) {
      return parts.isEmpty() ? Expressions.alwaysFalse() : parts.get(0);
    }
    return Expressions.or(
        anyOf(parts.subList(0, parts.size() / 2)),
        anyOf(parts.subList(parts.size() / 2, parts.size())));
  }

  private static Object toValue(LocalDateTime time, Type type) {
    return switch (type.typeId()) {
      case DATE -> DateTimeUtil.daysFromDate(time.toLocalDate());
      case TIMESTAMP -> DateTimeUtil.microsFromTimestamp(time);
      default -> time.getYear();
    };
  }
}
