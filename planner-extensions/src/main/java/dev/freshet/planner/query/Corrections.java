package dev.freshet.planner.query;

import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.planner.codegen.ExpressionReducer;

/**
 * Respells what Flink's generated code would get wrong. Every query passes through here, whether
 * the engine runs it or Flink's operators do.
 */
@Internal
public final class Corrections {
  private Corrections() {}

  /** Mends the parser of the planners that are made with the configuration. */
  public static void applyTo(TableConfig config) {
    InLists.useIn(config);
  }

  /** Mends a planner. The rule that it leaves out gives a group to a join of no rows. */
  public static void applyTo(RelOptCluster cluster) {
    Uniqueness.correct(cluster);
    if (cluster.getPlanner().getExecutor() instanceof ExpressionReducer flinks) {
      cluster.getPlanner().setExecutor(new ConstantFolder(flinks));
    }
    cluster
        .getPlanner()
        .setRuleDescExclusionFilter(Pattern.compile("FlinkAggregateJoinTransposeRule.*"));
  }

  /** A tree that needs none is returned as it is. */
  public static RelNode apply(RelNode tree) {
    RelOptCluster cluster = tree.getCluster();
    return everywhere(
        tree,
        node ->
            NullStructRule.apply(
                node.accept(new TimeRule(cluster))
                    .accept(new TextRule(cluster))
                    .accept(new ParsingRule(cluster))
                    .accept(new CollectionRule(cluster))
                    .accept(new WindowAverageRule(cluster.getRexBuilder()))));
  }

  /** The further ones for a tree from which Flink makes code. */
  public static RelNode forFlinksCode(RelNode tree) {
    return everywhere(
        tree,
        node ->
            ExactAverageRule.apply(
                node.accept(new RareValuesRule(node.getCluster().getRexBuilder()))));
  }

  /** Applies a rule to each node, those of subqueries too, from the leaves up. */
  public static RelNode everywhere(RelNode tree, UnaryOperator<RelNode> rule) {
    List<RelNode> inputs = tree.getInputs().stream().map(input -> everywhere(input, rule)).toList();
    return rule.apply(
        (inputs.equals(tree.getInputs()) ? tree : tree.copy(tree.getTraitSet(), inputs))
            .accept(
                new RexShuttle() {
                  @Override
                  public RexNode visitSubQuery(RexSubQuery original) {
                    RexSubQuery subQuery = (RexSubQuery) super.visitSubQuery(original);
                    RelNode rows = everywhere(subQuery.rel, rule);
                    return rows.equals(subQuery.rel) ? subQuery : subQuery.clone(rows);
                  }
                }));
  }
}
