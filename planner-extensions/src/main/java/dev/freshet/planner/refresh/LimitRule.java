package dev.freshet.planner.refresh;

import static org.apache.calcite.sql.fun.SqlStdOperatorTable.EQUALS;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.GREATER_THAN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.GREATER_THAN_OR_EQUAL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.LESS_THAN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.OR;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.PLUS;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.SUM0;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.util.ImmutableBitSet;

/**
 * The change of a limit from its stored rows and its input's change, without the input.
 *
 * <pre>
 * top' = Limit(top + Δ)
 * </pre>
 *
 * A row that has missed the limit misses it again, as long as each stored row that leaves makes way
 * for a new one that beats a stored one. Otherwise the plan fails, which leads to a {@link
 * Reads#careful} step.
 */
final class LimitRule {
  private final Sort top;
  private final RexBuilder rex;
  private final int width;

  private LimitRule(Sort top) {
    this.top = top;
    this.rex = Weights.rex(top);
    this.width = top.getRowType().getFieldCount();
  }

  /** Empty where the input must be read. A Flink job is too dear to try and fail. */
  static Optional<RelNode> change(Sort top, RelNode stored, Delta input, Reads reads) {
    if (top.offset != null) {
      return Optional.empty();
    }
    LimitRule rule = new LimitRule(top);
    if (input.insertsOnly()
        && Leaf.allIn(top).stream().allMatch(leaf -> reads.step(leaf).pending() == null)) {
      // Each row of a new file weighs one.
      return Optional.of(
          rule.changeTo(Weights.union(List.of(stored, rule.values(input.rows()))), stored));
    }
    boolean isFlat =
        Weights.columns(top).stream().noneMatch(column -> Packing.isNeeded(column.getType()));
    return reads.isDeferred() && !reads.isCareful() && isFlat
        ? Optional.of(rule.withRemovals(stored, input.rows()))
        : Optional.empty();
  }

  private RelNode withRemovals(RelNode stored, RelNode change) {
    RelNode known = known(stored, change);
    RelNode gainsAndLosses =
        Weights.union(List.of(where(limit(known), GREATER_THAN), where(known, LESS_THAN)));
    RelNode balance =
        LogicalAggregate.create(
            gainsAndLosses,
            List.of(),
            ImmutableBitSet.of(),
            null,
            List.of(Weights.call(SUM0, gainsAndLosses, 0, List.of(width))));
    RexNode one =
        Weights.failingIf(
            rex, rex.makeCall(LESS_THAN, Weights.weightOf(balance), number(0)), number(1));
    List<RexNode> nulls = new ArrayList<>();
    Weights.columns(stored).forEach(column -> nulls.add(rex.makeNullLiteral(column.getType())));
    RelNode noRows =
        Weights.project(LogicalFilter.create(balance, rex.makeCall(EQUALS, one, number(0))), nulls);
    return changeTo(
        values(where(known, GREATER_THAN_OR_EQUAL)), Weights.union(List.of(stored, noRows)));
  }

  /** The stored rows and the new ones, each with its net change. A row with copies fails. */
  private RelNode known(RelNode stored, RelNode change) {
    RelNode sums = Weights.copiesAndNet(stored, change);
    List<RexNode> columns = Weights.columns(sums);
    RexNode net = columns.remove(width + 1);
    RexNode copies = columns.remove(width);
    columns.add(
        Weights.failingIf(rex, eitherAbove(copies, rex.makeCall(PLUS, copies, net), 1), net));
    return Weights.project(LogicalFilter.create(sums, eitherAbove(copies, net, 0)), columns);
  }

  private RelNode changeTo(RelNode candidates, RelNode stored) {
    return Weights.net(Weights.difference(limit(candidates), stored));
  }

  private RelNode limit(RelNode rows) {
    return top.copy(top.getTraitSet(), List.of(rows));
  }

  private RelNode values(RelNode weighted) {
    return Weights.pick(weighted, ImmutableBitSet.range(width).asList());
  }

  /** The rows whose weight compares so with zero. */
  private RelNode where(RelNode weighted, SqlOperator comparison) {
    return LogicalFilter.create(
        weighted, rex.makeCall(comparison, Weights.weightOf(weighted), number(0)));
  }

  private RexNode eitherAbove(RexNode a, RexNode b, long bound) {
    return rex.makeCall(
        OR,
        rex.makeCall(GREATER_THAN, a, number(bound)),
        rex.makeCall(GREATER_THAN, b, number(bound)));
  }

  private RexNode number(long value) {
    return rex.makeBigintLiteral(BigDecimal.valueOf(value));
  }
}
