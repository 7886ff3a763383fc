package dev.freshet.planner.refresh;

import dev.freshet.operators.function.AggregateFunction.Merging;
import dev.freshet.planner.query.WideAverage;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.table.planner.plan.nodes.calcite.LogicalExpand;
import org.jspecify.annotations.Nullable;

/**
 * The change of an aggregate's stored totals, from those totals and its input's change alone.
 *
 * <pre>
 * COUNT' = COUNT + Σ weight      SUM' = SUM + Σ value × weight      MIN' = min(MIN, values)
 * </pre>
 *
 * One aggregate over the stored rows and the changed ones gives each group's old totals beside its
 * new ones, and an expansion makes the two weighted rows of that.
 */
final class MergeRule {
  private final Aggregate aggregate;
  private final RexBuilder rex;
  private final int groups;
  private final int totals;

  MergeRule(Aggregate aggregate) {
    this.aggregate = aggregate;
    this.rex = Weights.rex(aggregate);
    this.groups = aggregate.getGroupCount();
    this.totals = aggregate.getAggCallList().size();
  }

  /** {@code MIN}, {@code MAX} and a float sum cannot give a value back. */
  boolean appliesTo(Delta input) {
    return aggregate.getAggCallList().stream()
        .allMatch(
            call ->
                switch (merging(call)) {
                  case COUNT -> true;
                  case SUM -> input.insertsOnly() || SqlTypeUtil.isExactNumeric(call.getType());
                  case REPEAT, REPEAT_WITH_MIN, REPEAT_WITH_MAX -> input.insertsOnly();
                  case AVERAGE, NONE -> false;
                });
  }

  private static Merging merging(AggregateCall call) {
    return AggregateState.functionOf(call).merging();
  }

  /**
   * The same as {@link #change}, where the change is added up first if that cannot alter a result.
   * Its many rows then pass fewer sums.
   *
   * @param picksGroups whether to read of {@code stored} only the touched groups
   */
  RelNode changeInParts(RelNode stored, Delta input, boolean picksGroups) {
    List<Integer> keys = ImmutableBitSet.range(groups).asList();
    boolean addsUp = groups > 0 && addsUpInParts();
    RelNode touched = addsUp ? addedUp(input) : input.rows();
    RelNode shares =
        addsUp
            ? asChange(touched, Weights.columns(touched), rex.makeBigintLiteral(BigDecimal.ONE))
            : changedShares(input);
    return merge(
        picksGroups ? Weights.withKeys(stored, keys, Weights.pick(touched, keys)) : stored, shares);
  }

  /** The totals of the change alone, each group's with the weight 1. */
  RelNode totalsOf(Delta input) {
    return Weights.weigh(addedUp(input), 1);
  }

  private RelNode addedUp(Delta input) {
    return combine(Weights.project(input.rows(), newShares(input)), totals);
  }

  boolean addsUpInParts() {
    return aggregate.getAggCallList().stream().allMatch(this::addsUpInParts);
  }

  private boolean addsUpInParts(AggregateCall call) {
    return merging(call) != Merging.SUM
        || (SqlTypeUtil.isExactNumeric(call.getType()) && !mayOverflow(call));
  }

  private boolean mayOverflow(AggregateCall call) {
    return merging(call) == Merging.SUM
        && SqlTypeUtil.isDecimal(call.getType())
        && WideAverage.sumMayOverflow(
            rex.makeInputRef(aggregate.getInput(), call.getArgList().get(0)).getType());
  }

  /** {@code stored} must have at least the touched groups. */
  RelNode change(RelNode stored, Delta input) {
    return merge(stored, changedShares(input));
  }

  private RelNode merge(RelNode stored, RelNode changedShares) {
    RelNode both =
        combine(Weights.union(List.of(storedShares(stored), changedShares)), 2 * totals + 1);
    RelNode touched = LogicalFilter.create(both, isPositive(Weights.weightOf(both)));
    RelNode versions =
        LogicalExpand.create(
            touched,
            List.of(version(touched, 0, 1), version(touched, totals, -1)),
            groups + totals);
    // A group without rows does not exist, but for the one group of a global aggregate.
    return groups == 0
        ? versions
        : LogicalFilter.create(versions, isPositive(rex.makeInputRef(versions, groups)));
  }

  /**
   * The keys, the shares of the new totals, the shares of the old ones, and whether the row is a
   * change.
   */
  private RelNode storedShares(RelNode stored) {
    List<RexNode> columns = Weights.columns(stored);
    columns.addAll(Weights.columns(stored).subList(groups, groups + totals));
    columns.add(
        unlessOverflowed(
            BigDecimal.ZERO,
            columns,
            sum ->
                isPositive(
                    columns.get(groups + totalOf(SqlStdOperatorTable.COUNT, sum.getArgList())))));
    return Weights.project(stored, columns);
  }

  /** The keys, and the shares of the new totals. */
  private List<RexNode> newShares(Delta input) {
    List<RexNode> row = Weights.columns(input.rows());
    List<RexNode> columns = new ArrayList<>(row.subList(0, groups));
    aggregate
        .getAggCallList()
        .forEach(
            call ->
                columns.add(
                    share(
                        call,
                        call.getArgList().stream().map(row::get).findFirst().orElse(null),
                        Weights.weightOf(input.rows()))));
    return columns;
  }

  private RelNode changedShares(Delta input) {
    List<RexNode> row = Weights.columns(input.rows());
    List<RexNode> shares = newShares(input);
    return asChange(
        input.rows(),
        shares,
        unlessOverflowed(
            BigDecimal.ONE,
            shares,
            sum ->
                rex.makeCall(SqlStdOperatorTable.IS_NOT_NULL, row.get(sum.getArgList().get(0)))));
  }

  /** In the columns of {@link #storedShares}, with no share of the old totals. */
  private RelNode asChange(RelNode rows, List<RexNode> newShares, RexNode mark) {
    List<RexNode> columns = new ArrayList<>(newShares);
    aggregate.getAggCallList().forEach(call -> columns.add(rex.makeNullLiteral(call.getType())));
    columns.add(mark);
    return Weights.project(rows, columns);
  }

  /**
   * A constant that fails for a row in which a share of a decimal sum has overflowed to null. That
   * share cannot be added to, and the failure leads to a {@link Reads#careful} step.
   */
  private RexNode unlessOverflowed(
      BigDecimal constant, List<RexNode> shares, Function<AggregateCall, RexNode> hasValues) {
    List<RexNode> overflows = new ArrayList<>();
    for (int i = 0; i < totals; i++) {
      AggregateCall call = aggregate.getAggCallList().get(i);
      if (mayOverflow(call)) {
        overflows.add(
            rex.makeCall(
                SqlStdOperatorTable.AND,
                hasValues.apply(call),
                rex.makeCall(SqlStdOperatorTable.IS_NULL, shares.get(groups + i))));
      }
    }
    RexNode value = rex.makeBigintLiteral(constant);
    return overflows.isEmpty()
        ? value
        : Weights.failingIf(rex, RexUtil.composeDisjunction(rex, overflows), value);
  }

  private RexNode share(AggregateCall call, @Nullable RexNode value, RexNode weight) {
    if (value == null) {
      return weight;
    }
    RelDataType type = rex.getTypeFactory().createTypeWithNullability(call.getType(), true);
    return switch (merging(call)) {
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

  private RelNode combine(RelNode shares, int columns) {
    List<AggregateCall> calls = new ArrayList<>();
    for (int i = 0; i < columns; i++) {
      AggregateCall call = aggregate.getAggCallList().get(i % totals);
      Merging merging = merging(call);
      calls.add(
          Weights.call(
              merging == Merging.COUNT ? SqlStdOperatorTable.SUM0 : call.getAggregation(),
              shares,
              groups,
              merging == Merging.REPEAT_WITH_MIN || merging == Merging.REPEAT_WITH_MAX
                  ? List.of(groups + i, groups + i - i % totals + totalBeside(call))
                  : List.of(groups + i)));
    }
    return LogicalAggregate.create(shares, List.of(), ImmutableBitSet.range(groups), null, calls);
  }

  /** The total that holds the second argument of the row which gave this call's result. */
  private int totalBeside(AggregateCall call) {
    return totalOf(AggregateState.beside(merging(call)), call.getArgList().subList(1, 2));
  }

  private int totalOf(SqlAggFunction function, List<Integer> arguments) {
    List<AggregateCall> all = aggregate.getAggCallList();
    return IntStream.range(0, totals)
        .filter(i -> all.get(i).getAggregation().equals(function))
        .filter(i -> all.get(i).getArgList().equals(arguments))
        .findFirst()
        .orElseThrow();
  }

  private List<RexNode> version(RelNode both, int offset, long weight) {
    List<RexNode> all = Weights.columns(both);
    List<RexNode> columns = new ArrayList<>(all.subList(0, groups));
    columns.addAll(all.subList(groups + offset, groups + offset + totals));
    columns.add(rex.makeBigintLiteral(BigDecimal.valueOf(weight)));
    return columns;
  }

  private RexNode isPositive(RexNode count) {
    return rex.makeCall(
        SqlStdOperatorTable.GREATER_THAN, count, rex.makeBigintLiteral(BigDecimal.ZERO));
  }
}
