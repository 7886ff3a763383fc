package dev.freshet.planner.refresh;

import static dev.freshet.connectors.batch.TableStep.Side.BEFORE;

import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.query.WideAverage;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;

/**
 * The change of a roll-up that has no companion, from the totals that its own columns show.
 *
 * <pre>
 * the view has    k, SUM(v)
 * the totals are  k, COUNT(*) = 1, COUNT(v) = 0 or 1, SUM(v)
 * </pre>
 *
 * A count that the view lacks only tells whether there are any rows. That is all that is asked of
 * it while no row leaves.
 */
final class ViewTotals {
  private final Aggregate aggregate;
  private final List<RexNode> results;
  private final RexBuilder rex;

  private ViewTotals(Aggregate aggregate, List<RexNode> results) {
    this.aggregate = aggregate;
    this.results = results;
    this.rex = Weights.rex(aggregate);
  }

  /** Empty unless the view is one aggregate, and a projection of that. */
  private static Optional<ViewTotals> of(List<Layer> layers) {
    RelNode below = layers.get(layers.size() - 1).query();
    List<RexNode> results = Weights.columns(below);
    for (; below instanceof Project project; below = project.getInput()) {
      results = RelOptUtil.pushPastProject(results, project);
    }
    return layers.size() == 2
            && below instanceof Leaf
            && layers.get(0).query() instanceof Aggregate aggregate
        ? Optional.of(new ViewTotals(aggregate, results))
        : Optional.empty();
  }

  /**
   * Empty if the inputs have no change. The view's own rows are the input {@code self}.
   *
   * @throws Unsupported if its columns do not show enough
   */
  static Optional<RelNode> change(List<Layer> layers, int self, Reads reads) {
    ViewTotals totals = of(layers).orElseThrow(ViewTotals::lacksTotals);
    Leaf own = RefreshPlans.ownRows(layers.get(layers.size() - 1), self);
    return DeltaRules.of(totals.aggregate.getInput(), reads)
        .map(input -> totals.change(input, reads.bind(own, BEFORE, Map.of())));
  }

  /** Empty unless rows only come, and the view is a {@link RollUp}. */
  static Optional<RollUp.Appended> appended(List<Layer> layers, Reads reads) {
    return of(layers).flatMap(totals -> totals.appended(reads));
  }

  private Optional<RollUp.Appended> appended(Reads reads) {
    MergeRule merge = new MergeRule(aggregate);
    return rollUp()
        .filter(unused -> merge.addsUpInParts())
        .flatMap(
            rollUp ->
                DeltaRules.of(aggregate.getInput(), reads)
                    .filter(input -> input.insertsOnly() && merge.appliesTo(input))
                    .map(input -> new RollUp.Appended(shown(merge.totalsOf(input)), rollUp)));
  }

  private Optional<RollUp> rollUp() {
    Map<Integer, SqlAggFunction> totals = new HashMap<>();
    Set<Integer> keys = new HashSet<>();
    for (int i = 0; i < results.size(); i++) {
      RexNode result = results.get(i);
      int copied = ColumnFlow.columnOf(result).orElse(-1);
      if (copied >= 0
          && copied < aggregate.getGroupCount()
          && Weights.isPlainKey(result.getType())) {
        keys.add(copied);
      } else if (isA(copied, SqlKind.COUNT)) {
        totals.put(i, SqlStdOperatorTable.SUM0);
      } else if (isA(copied, SqlKind.MIN) || isA(copied, SqlKind.MAX)) {
        totals.put(i, callAt(copied).getAggregation());
      } else if (shownSum(result).filter(sum -> hasItsType(sum, result)).isPresent()) {
        totals.put(i, SqlStdOperatorTable.SUM);
      } else {
        return Optional.empty();
      }
    }
    return keys.isEmpty() || keys.size() < aggregate.getGroupCount()
        ? Optional.empty()
        : Optional.of(new RollUp(totals));
  }

  /** A table stores the small integers as wider ones, whose sums would not overflow alike. */
  private boolean hasItsType(ShownSum shown, RexNode result) {
    RelDataType type = callAt(shown.sum()).getType();
    return SqlTypeUtil.equalSansNullability(rex.getTypeFactory(), type, result.getType())
        && type.getSqlTypeName() != SqlTypeName.TINYINT
        && type.getSqlTypeName() != SqlTypeName.SMALLINT;
  }

  private static Unsupported lacksTotals() {
    return new Unsupported("it stores too little to take in the change", "");
  }

  private RelNode change(Delta input, RelNode stored) {
    MergeRule merge = new MergeRule(aggregate);
    if (!merge.appliesTo(input)) {
      throw lacksTotals();
    }
    return shown(merge.changeInParts(totals(stored, input), input, true));
  }

  /** The view's columns, from weighted rows of the aggregate. */
  private RelNode shown(RelNode totals) {
    RelNode typed = Weights.project(totals, Weights.columns(totals), aggregate.getRowType());
    List<RexNode> columns = new ArrayList<>(results);
    columns.add(Weights.weightOf(typed));
    return Weights.project(typed, columns);
  }

  private RelNode totals(RelNode stored, Delta input) {
    Map<Integer, RexNode> known = new HashMap<>();
    Map<Integer, RexNode> guessed = new HashMap<>();
    List<RexNode> derived = new ArrayList<>();
    for (int i = 0; i < results.size(); i++) {
      RexNode column = rex.makeInputRef(stored, i);
      Optional<Integer> copied = ColumnFlow.columnOf(results.get(i));
      Optional<ShownSum> sum = shownSum(results.get(i));
      if (copied.isPresent()) {
        known.put(copied.get(), column);
      } else if (sum.isPresent()) {
        known.put(sum.get().sum(), column);
        guessed.put(sum.get().count(), oneUnlessNull(column));
      } else {
        derived.add(results.get(i));
      }
    }
    if (!known.keySet().containsAll(RelOptUtil.InputFinder.bits(derived, null).asList())) {
      throw lacksTotals();
    }
    List<RexNode> totals = new ArrayList<>();
    for (int i = 0; i < aggregate.getRowType().getFieldCount(); i++) {
      RexNode total = known.get(i);
      if (total == null && input.insertsOnly() && isA(i, SqlKind.COUNT)) {
        total = guessed.getOrDefault(i, rex.makeBigintLiteral(BigDecimal.ONE));
      }
      if (total == null) {
        throw lacksTotals();
      }
      totals.add(total);
    }
    return Weights.project(stored, totals, aggregate.getRowType());
  }

  /** The places of a sum and of the count of its values. */
  private record ShownSum(int sum, int count) {}

  /** Present if the result is {@code CASE count = 0 THEN NULL ELSE sum}, and null only then. */
  private Optional<ShownSum> shownSum(RexNode result) {
    if (!(result instanceof RexCall choice
        && choice.isA(SqlKind.CASE)
        && choice.getOperands().size() == 3
        && RexLiteral.isNullLiteral(choice.getOperands().get(1))
        && choice.getOperands().get(0) instanceof RexCall test
        && test.isA(SqlKind.EQUALS)
        && test.getOperands().get(1).equals(rex.makeBigintLiteral(BigDecimal.ZERO)))) {
      return Optional.empty();
    }
    int count = ColumnFlow.columnOf(test.getOperands().get(0)).orElse(-1);
    int sum = ColumnFlow.columnOf(choice.getOperands().get(2)).orElse(-1);
    return isA(count, SqlKind.COUNT)
            && isA(sum, SqlKind.SUM)
            && callAt(count).getArgList().equals(callAt(sum).getArgList())
            && !mayOverflow(callAt(sum))
        ? Optional.of(new ShownSum(sum, count))
        : Optional.empty();
  }

  private RexNode oneUnlessNull(RexNode column) {
    return rex.makeCall(
        SqlStdOperatorTable.CASE,
        rex.makeCall(SqlStdOperatorTable.IS_NULL, column),
        rex.makeBigintLiteral(BigDecimal.ZERO),
        rex.makeBigintLiteral(BigDecimal.ONE));
  }

  private boolean mayOverflow(AggregateCall sum) {
    return SqlTypeUtil.isDecimal(sum.getType())
        && WideAverage.sumMayOverflow(
            rex.makeInputRef(aggregate.getInput(), sum.getArgList().get(0)).getType());
  }

  private boolean isA(int total, SqlKind kind) {
    return total >= aggregate.getGroupCount() && callAt(total).getAggregation().getKind() == kind;
  }

  private AggregateCall callAt(int total) {
    return aggregate.getAggCallList().get(total - aggregate.getGroupCount());
  }
}
