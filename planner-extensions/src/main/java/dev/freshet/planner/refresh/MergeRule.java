package dev.freshet.planner.refresh;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.ImmutableBitSet;
import org.jspecify.annotations.Nullable;

/**
 * The new totals of the groups that a change touches, from their stored totals and the change
 * alone.
 *
 * <pre>
 * COUNT' = COUNT + Σ weight      SUM' = SUM + Σ value × weight      MIN' = min(MIN, values)
 * </pre>
 */
final class MergeRule {
  private MergeRule() {}

  /** {@code MIN}, {@code MAX} and a float sum cannot give a value back. */
  static boolean applies(Aggregate aggregate, Delta input) {
    return aggregate.getAggCallList().stream()
        .allMatch(
            call ->
                switch (call.getAggregation().getKind()) {
                  case COUNT -> true;
                  case SUM -> input.insertsOnly() || SqlTypeUtil.isExactNumeric(call.getType());
                  case MIN, MAX -> input.insertsOnly();
                  default -> false;
                });
  }

  /** The change's own totals, in the aggregate's columns. */
  static RelNode totalsOf(Aggregate aggregate, Delta input) {
    List<RexNode> columns = Weights.columns(input.rows());
    List<RexNode> shares = new ArrayList<>(columns.subList(0, aggregate.getGroupCount()));
    for (AggregateCall call : aggregate.getAggCallList()) {
      shares.add(
          share(
              call,
              call.getArgList().stream().map(columns::get).findFirst().orElse(null),
              Weights.weightOf(input.rows()),
              Weights.rex(aggregate)));
    }
    return combine(aggregate, Weights.project(input.rows(), shares));
  }

  /** A group that has lost its last row goes. The one group of a global aggregate stays. */
  static RelNode merge(Aggregate aggregate, RelNode stored, RelNode totals) {
    RelNode merged = combine(aggregate, Weights.union(List.of(stored, totals)));
    RexBuilder rex = Weights.rex(aggregate);
    RexNode hasRows =
        rex.makeCall(
            SqlStdOperatorTable.GREATER_THAN,
            rex.makeInputRef(merged, aggregate.getGroupCount()),
            rex.makeBigintLiteral(BigDecimal.ZERO));
    return aggregate.getGroupCount() == 0 ? merged : LogicalFilter.create(merged, hasRows);
  }

  private static RexNode share(
      AggregateCall call, @Nullable RexNode value, RexNode weight, RexBuilder rex) {
    if (value == null) {
      return weight;
    }
    RelDataType type = rex.getTypeFactory().createTypeWithNullability(call.getType(), true);
    return switch (call.getAggregation().getKind()) {
      case COUNT ->
          rex.makeCall(
              SqlStdOperatorTable.CASE,
              rex.makeCall(SqlStdOperatorTable.IS_NULL, value),
              rex.makeBigintLiteral(BigDecimal.ZERO),
              weight);
      // A decimal product is given the sum's type, since the one that Flink derives may lose
      // digits.
      case SUM ->
          SqlTypeUtil.isDecimal(type)
              ? rex.makeCall(type, SqlStdOperatorTable.MULTIPLY, List.of(value, weight))
              : Weights.cast(rex, rex.makeCall(SqlStdOperatorTable.MULTIPLY, value, weight), type);
      default -> value;
    };
  }

  private static RelNode combine(Aggregate aggregate, RelNode shares) {
    int groups = aggregate.getGroupCount();
    List<AggregateCall> calls = new ArrayList<>();
    for (AggregateCall call : aggregate.getAggCallList()) {
      SqlAggFunction function =
          call.getAggregation().getKind() == SqlKind.COUNT
              ? SqlStdOperatorTable.SUM0
              : call.getAggregation();
      calls.add(Weights.call(function, shares, groups, List.of(groups + calls.size())));
    }
    return LogicalAggregate.create(shares, List.of(), ImmutableBitSet.range(groups), null, calls);
  }
}
