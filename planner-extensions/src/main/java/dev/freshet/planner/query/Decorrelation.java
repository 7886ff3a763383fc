package dev.freshet.planner.query;

import dev.freshet.planner.statement.StatementException;
import java.util.function.UnaryOperator;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;

/**
 * Turns subqueries into joins. Flink gets those that it is known to get right, for which it finds
 * the cheaper joins, and {@link SubqueryRule} takes the others first.
 */
final class Decorrelation {
  private Decorrelation() {}

  static RelNode apply(RelNode tree, QueryPlanner planner) {
    try {
      return byFlink(SubqueryRule.apply(tree, false, planner.builder()), planner);
    } catch (TableException gaveUp) {
      // Calcite gives up at VALUES, and at a limit even if it is the same for each outer row.
      return byFlink(SubqueryRule.apply(tree, true, planner.builder()), planner);
    }
  }

  private static RelNode byFlink(RelNode tree, QueryPlanner planner) {
    return planner.run(
        tree,
        FlinkBatchProgram.SUBQUERY_REWRITE(),
        FlinkBatchProgram.TEMPORAL_JOIN_REWRITE(),
        FlinkBatchProgram.DECORRELATE());
  }

  static StatementException refuse(String subquery) {
    return new StatementException(
        subquery + " is not supported. Write it as a join, or move it to an outer query.");
  }

  static RelNode withInputs(RelNode node, UnaryOperator<RelNode> change) {
    return node.getInputs().isEmpty()
        ? node
        : node.copy(node.getTraitSet(), node.getInputs().stream().map(change).toList());
  }
}
