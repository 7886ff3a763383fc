package dev.freshet.planner.query;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.calcite.util.mapping.Mappings;

/**
 * Puts off a table that has no equality with those before it, so that no join compares all pairs
 * where another order would avoid that. It asks for no statistics, and otherwise keeps the written
 * order.
 *
 * <pre>
 * (part x supplier) ⋈ lineitem     becomes     (part ⋈ lineitem) ⋈ supplier
 * </pre>
 */
final class JoinOrderRule {
  private final List<RelNode> inputs = new ArrayList<>();

  /** For each input, its columns among those of the whole join. */
  private final List<ImmutableBitSet> columns = new ArrayList<>();

  private final List<RexNode> tests = new ArrayList<>();

  private JoinOrderRule() {}

  static RelNode apply(RelNode node) {
    if (isInner(node)) {
      JoinOrderRule joins = new JoinOrderRule();
      joins.flatten(node, 0);
      List<Integer> order = joins.order();
      if (!order.equals(order.stream().sorted().toList())) {
        return joins.rebuild(order, node);
      }
    }
    return node.getInputs().isEmpty()
        ? node
        : node.copy(
            node.getTraitSet(), node.getInputs().stream().map(JoinOrderRule::apply).toList());
  }

  private static boolean isInner(RelNode node) {
    return node instanceof Join join && join.getJoinType() == JoinRelType.INNER;
  }

  private void flatten(RelNode node, int offset) {
    if (isInner(node)) {
      flatten(node.getInput(0), offset);
      flatten(node.getInput(1), offset + node.getInput(0).getRowType().getFieldCount());
      tests.addAll(RelOptUtil.conjunctions(RexUtil.shift(((Join) node).getCondition(), offset)));
    } else {
      inputs.add(node);
      columns.add(ImmutableBitSet.range(offset, offset + node.getRowType().getFieldCount()));
    }
  }

  private List<Integer> order() {
    List<Integer> left = new ArrayList<>(ImmutableBitSet.range(inputs.size()).asList());
    List<Integer> order = new ArrayList<>();
    while (!left.isEmpty()) {
      ImmutableBitSet joined = ImmutableBitSet.union(order.stream().map(columns::get).toList());
      Integer next =
          left.stream()
              .filter(
                  input -> tests.stream().anyMatch(test -> isKey(test, joined, columns.get(input))))
              .findFirst()
              .orElse(left.get(0));
      left.remove(next);
      order.add(next);
    }
    return order;
  }

  private static boolean isKey(RexNode test, ImmutableBitSet one, ImmutableBitSet other) {
    if (!test.isA(SqlKind.EQUALS) && !test.isA(SqlKind.IS_NOT_DISTINCT_FROM)) {
      return false;
    }
    List<ImmutableBitSet> sides =
        ((RexCall) test).getOperands().stream().map(RelOptUtil.InputFinder::bits).toList();
    return sides.stream().noneMatch(ImmutableBitSet::isEmpty)
        && sides.stream().anyMatch(one::contains)
        && sides.stream().anyMatch(other::contains);
  }

  private RelNode rebuild(List<Integer> order, RelNode original) {
    List<Integer> placed =
        order.stream().flatMap(input -> columns.get(input).asList().stream()).toList();
    Mappings.TargetMapping moved = Mappings.target(placed, placed.size());
    List<RexNode> pending = new ArrayList<>(RexUtil.apply(moved, tests));
    RexBuilder rex = original.getCluster().getRexBuilder();
    RelNode joined = apply(inputs.get(order.get(0)));
    for (int input : order.subList(1, order.size())) {
      int width = joined.getRowType().getFieldCount() + columns.get(input).cardinality();
      List<RexNode> ready =
          pending.stream()
              .filter(test -> RelOptUtil.InputFinder.bits(test).length() <= width)
              .toList();
      pending.removeAll(ready);
      joined =
          LogicalJoin.create(
              joined,
              apply(inputs.get(input)),
              List.of(),
              RexUtil.composeConjunction(rex, ready),
              Set.of(),
              JoinRelType.INNER);
    }
    return LogicalProject.create(
        joined,
        List.of(),
        RexUtil.apply(moved, rex.identityProjects(original.getRowType())),
        original.getRowType(),
        Set.of());
  }
}
