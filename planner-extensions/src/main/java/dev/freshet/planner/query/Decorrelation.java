package dev.freshet.planner.query;

import dev.freshet.planner.statement.StatementException;
import java.util.function.UnaryOperator;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Values;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;

/**
 * Turns correlated subqueries into joins. Calcite gives up at {@code VALUES}, and at a limit in a
 * subquery even if the limited rows are the same for each outer row. It then gets a second try, on
 * a tree in which those are leaves.
 */
final class Decorrelation {
  private Decorrelation() {}

  static RelNode apply(RelNode tree, QueryPlanner planner) {
    try {
      return planner.run(tree, FlinkBatchProgram.DECORRELATE());
    } catch (TableException gaveUp) {
      RelNode sealed = seal(tree, planner);
      try {
        return unseal(planner.run(sealed, FlinkBatchProgram.DECORRELATE()));
      } catch (TableException e) {
        throw new StatementException(
            "a correlated subquery cannot be turned into a join. Write it as one, with ROW_NUMBER"
                + " in place of a LIMIT for each outer row.");
      }
    }
  }

  private static RelNode seal(RelNode node, QueryPlanner planner) {
    if (node instanceof Values
        || (node instanceof Sort sort
            && (sort.fetch != null || sort.offset != null)
            && RelOptUtil.getVariablesUsed(sort).isEmpty())) {
      return new Sealed(withInputs(node, input -> apply(input, planner)));
    }
    return withInputs(node, input -> seal(input, planner));
  }

  private static RelNode unseal(RelNode node) {
    return node instanceof Sealed sealed ? sealed.content : withInputs(node, Decorrelation::unseal);
  }

  private static RelNode withInputs(RelNode node, UnaryOperator<RelNode> change) {
    return node.getInputs().isEmpty()
        ? node
        : node.copy(node.getTraitSet(), node.getInputs().stream().map(change).toList());
  }

  private static final class Sealed extends AbstractRelNode {
    private final RelNode content;

    Sealed(RelNode content) {
      super(content.getCluster(), content.getTraitSet());
      this.content = content;
      this.rowType = content.getRowType();
    }

    @Override
    public RelWriter explainTerms(RelWriter writer) {
      return super.explainTerms(writer).item("content", content.getId());
    }
  }
}
