package dev.freshet.connectors.diff;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/**
 * The values of a column from one to another, both included: whole numbers, days or microseconds.
 * The least and the greatest {@code long} stand for an open end.
 */
@Internal
public record Span(int fieldId, long first, long last) implements Serializable {
  /** The rows that lie in any of them. */
  static Expression anyOf(List<Span> spans, Schema columns) {
    return spans.stream()
        .map(span -> span.on(columns.findColumnName(span.fieldId)))
        .reduce(Expressions.alwaysFalse(), Expressions::or);
  }

  /** At least the rows that lie in both. Null stands for all rows. */
  static @Nullable List<Span> inBoth(@Nullable List<Span> spans, @Nullable List<Span> others) {
    if (spans == null || others == null) {
      return spans == null ? others : spans;
    }
    return spans.stream()
        .flatMap(span -> others.stream().map(span::within))
        .filter(span -> span.first <= span.last)
        .distinct()
        .toList();
  }

  private Span within(Span other) {
    return fieldId == other.fieldId
        ? new Span(fieldId, Math.max(first, other.first), Math.min(last, other.last))
        : this;
  }

  private Expression on(String column) {
    return Expressions.and(
        first == Long.MIN_VALUE
            ? Expressions.alwaysTrue()
            : Expressions.greaterThanOrEqual(column, first),
        last == Long.MAX_VALUE
            ? Expressions.alwaysTrue()
            : Expressions.lessThanOrEqual(column, last));
  }
}
