package dev.freshet.planner.refresh;

import static org.apache.calcite.sql.fun.SqlStdOperatorTable.GREATER_THAN_OR_EQUAL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.IS_NULL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.LESS_THAN_OR_EQUAL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.OR;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.batch.ValueRange;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.DateString;
import org.apache.calcite.util.TimestampString;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * The end of a window's order: the rows from some value of its first ordering column on.
 *
 * @param type that column's, in the table of the window's results
 * @param start in days for a date, and in microseconds for a timestamp
 */
record Tail(RelFieldCollation order, Type type, long start) {
  /**
   * For each changed row a tail has so many, so that most partitions have some before the change.
   */
  private static final long ROWS_FOR_A_CHANGE = 32;

  private static final long LEAST_ROWS = 2000;

  /** Of a table's rows. Reading a longer tail twice would save little. */
  private static final double LARGEST_SHARE = 0.25;

  /** Within these, every date and time has a literal. */
  private static final long LAST_DAY = 2_900_000;

  private static final long FIRST_DAY = -700_000;
  private static final double MICROS_PER_DAY = 86_400e6;

  /** Placed as if the stored rows lay evenly. Empty if they are too few, or their range unknown. */
  static Optional<Tail> of(Leaf stored, RelFieldCollation order, long changedRows, Reads reads) {
    double share =
        reads.seemLarge()
            ? 0.7
            : Math.max(LEAST_ROWS, ROWS_FOR_A_CHANGE * changedRows)
                / (double) reads.liveRows(stored);
    Types.NestedField column = stored.columns().get(order.getFieldIndex());
    ValueRange range =
        share > LARGEST_SHARE && !reads.seemLarge()
            ? null
            : reads.step(stored).ranges(stored.selection()).get(column.fieldId());
    if (range == null || order.nullDirection == RelFieldCollation.NullDirection.UNSPECIFIED) {
      return Optional.empty();
    }
    // A whole step, since many rows may share the last value.
    double length = Math.max(1, share * (range.high() - range.low()));
    double start =
        order.getDirection().isDescending() ? range.low() + length : range.high() - length;
    boolean isTime = column.type().typeId() == Type.TypeID.TIMESTAMP;
    double day =
        isTime ? start / MICROS_PER_DAY : column.type().typeId() == Type.TypeID.DATE ? start : 0;
    return day < FIRST_DAY || day > LAST_DAY
        ? Optional.empty()
        : Optional.of(
            new Tail(order, column.type(), isTime ? ((long) (start / 1000)) * 1000 : (long) start));
  }

  boolean descends() {
    return order.getDirection().isDescending();
  }

  boolean hasNulls() {
    return order.nullDirection == RelFieldCollation.NullDirection.LAST;
  }

  /** Those rows of a tree that has the ordering column in its place. */
  RelNode of(RelNode tree, TableStep.Side side, Reads reads) {
    Map<Leaf, Expression> pruning = new HashMap<>();
    for (ColumnFlow.Source source : ColumnFlow.of(tree, order.getFieldIndex())) {
      if (source.through().isEmpty() && source.column().type().equals(type)) {
        pruning.put(source.leaf(), filter(source.column().name()));
      }
    }
    RelNode rows = reads.bind(tree, side, pruning);
    RexBuilder rex = Weights.rex(rows);
    RexNode value = rex.makeInputRef(rows, order.getFieldIndex());
    RexNode late =
        rex.makeCall(
            descends() ? LESS_THAN_OR_EQUAL : GREATER_THAN_OR_EQUAL,
            value,
            literal(rex, value.getType()));
    return LogicalFilter.create(
        rows, hasNulls() ? rex.makeCall(OR, late, rex.makeCall(IS_NULL, value)) : late);
  }

  private Expression filter(String column) {
    Object value =
        type instanceof Types.DecimalType decimal
            ? BigDecimal.valueOf(start).setScale(decimal.scale())
            : (Object) start;
    Expression late =
        descends()
            ? Expressions.lessThanOrEqual(column, value)
            : Expressions.greaterThanOrEqual(column, value);
    return hasNulls() ? Expressions.or(late, Expressions.isNull(column)) : late;
  }

  private RexNode literal(RexBuilder rex, RelDataType of) {
    if (of.getSqlTypeName() == SqlTypeName.DATE) {
      return rex.makeDateLiteral(DateString.fromDaysSinceEpoch((int) start));
    } else if (of.getSqlTypeName() == SqlTypeName.TIMESTAMP) {
      return rex.makeTimestampLiteral(TimestampString.fromMillisSinceEpoch(start / 1000), 3);
    } else if (of.getSqlTypeName() == SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE) {
      return rex.makeTimestampWithLocalTimeZoneLiteral(
          TimestampString.fromMillisSinceEpoch(start / 1000), 3);
    }
    return rex.makeBigintLiteral(BigDecimal.valueOf(start));
  }
}
