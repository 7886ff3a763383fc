package dev.freshet.connectors.diff;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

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
