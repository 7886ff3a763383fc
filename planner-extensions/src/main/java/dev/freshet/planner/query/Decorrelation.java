package dev.freshet.planner.query;

import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;

/**
 * Turns subqueries into joins. Flink finds the cheaper joins, so it gets each query that it is
 * known to get right. {@link SubqueryRule} takes the others, and leaves no correlation but that of
 * table functions.
 */
final class Decorrelation {
  private Decorrelation() {}

  static RelNode apply(RelNode tree, QueryPlanner planner) {
    if (suitsFlink(tree)) {
      try {
        return planner.run(
            ConstantGroupRule.apply(withoutSubqueries(tree, planner), planner.builder()),
            FlinkBatchProgram.DECORRELATE());
      } catch (TableException gaveUp) {
        // Calcite gives up at VALUES, and at a limit even if it is the same for each outer row.
      }
    }
    return withoutSubqueries(SubqueryRule.apply(tree, planner.builder()), planner);
  }

  private static boolean suitsFlink(RelNode node) {
    List<RexSubQuery> subqueries = SubqueryRule.subqueries(node);
    // In a subquery, Flink loses grouping sets, and miscounts the columns of a semi or anti join.
    return !(node instanceof Aggregate aggregate && !Aggregate.isSimple(aggregate))
        && !(node instanceof Join join && !join.getJoinType().projectsRight())
        && !SubqueryRule.isLateralSubquery(node)
        && (subqueries.isEmpty()
            || (!(node instanceof Join) && PlainSubquery.all(subqueries, node)))
        && subqueries.stream().allMatch(subquery -> suitsFlink(subquery.rel))
        && node.getInputs().stream().allMatch(Decorrelation::suitsFlink);
  }

  private static RelNode withoutSubqueries(RelNode tree, QueryPlanner planner) {
    return planner.run(
        tree, FlinkBatchProgram.SUBQUERY_REWRITE(), FlinkBatchProgram.TEMPORAL_JOIN_REWRITE());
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
