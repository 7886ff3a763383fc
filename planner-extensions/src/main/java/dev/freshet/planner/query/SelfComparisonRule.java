package dev.freshet.planner.query;

import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.SetOp;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.planner.functions.bridging.BridgingSqlFunction;
import org.apache.flink.table.planner.plan.utils.FlinkRexUtil;

/**
 * Hides from Flink that a column is compared with itself, perhaps under another name. Flink 2.1
 * takes {@code a = a} for true even if {@code a} is null.
 *
 * <pre>
 * a = a   becomes   a = IFNULL(a, a)
 * </pre>
 */
final class SelfComparisonRule {
  private SelfComparisonRule() {}

  static RelNode apply(RelNode node) {
    RelNode rows = node instanceof Join ? node : node.getInput(0);
    return node.accept(
        new RexShuttle() {
          @Override
          public RexNode visitCall(RexCall original) {
            RexNode visited = super.visitCall(original);
            if (visited instanceof RexCall call
                && call.isA(FlinkRexUtil.BINARY_COMPARISON())
                && call.getOperands().get(1).getType().isNullable()
                && mayBeSame(call.getOperands().get(0), call.getOperands().get(1), rows)) {
              RexNode second = call.getOperands().get(1);
              RexNode hidden =
                  node.getCluster()
                      .getRexBuilder()
                      .makeCall(
                          second.getType(),
                          BridgingSqlFunction.of(
                              node.getCluster(), BuiltInFunctionDefinitions.IF_NULL),
                          List.of(second, second));
              return call.clone(call.getType(), List.of(call.getOperands().get(0), hidden));
            }
            return visited;
          }
        });
  }

  private static boolean mayBeSame(RexNode a, RexNode b, RelNode rows) {
    return (a instanceof RexInputRef one && b instanceof RexInputRef other)
        ? mayBeSame(one.getIndex(), other.getIndex(), rows)
        : a.equals(b);
  }

  private static boolean mayBeSame(int a, int b, RelNode rows) {
    if (a == b) {
      return true;
    } else if (rows instanceof Project project) {
      return mayBeSame(
          project.getProjects().get(a), project.getProjects().get(b), project.getInput());
    } else if (rows instanceof Aggregate aggregate) {
      List<Integer> keys = aggregate.getGroupSet().asList();
      return Math.max(a, b) < keys.size()
          && mayBeSame(keys.get(a), keys.get(b), aggregate.getInput());
    } else if (rows instanceof Join || rows instanceof Correlate) {
      int left = rows.getInput(0).getRowType().getFieldCount();
      return Math.max(a, b) < left
          ? mayBeSame(a, b, rows.getInput(0))
          : Math.min(a, b) >= left && mayBeSame(a - left, b - left, rows.getInput(1));
    }
    return (rows instanceof Filter || rows instanceof Sort || rows instanceof SetOp)
        && rows.getInputs().stream().anyMatch(input -> mayBeSame(a, b, input));
  }
}
