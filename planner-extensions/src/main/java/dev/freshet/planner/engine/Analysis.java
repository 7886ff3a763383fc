package dev.freshet.planner.engine;

import dev.freshet.operators.engine.Measured;
import dev.freshet.operators.engine.Step;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;

/** Has a plan's operators measured as they run, and prints the plan with their figures. */
final class Analysis {
  private final IdentityHashMap<RelNode, Integer> numbers = new IdentityHashMap<>();
  private int next;

  Step measured(RelNode node, Step step) {
    numbers.put(node, next);
    return new Measured(next++, step);
  }

  /** For a step that another takes into itself. */
  Step unmeasured(Step step) {
    if (step instanceof Measured measured) {
      numbers.values().remove(measured.number());
      return measured.step();
    }
    return step;
  }

  String print(RelNode root, Map<String, Object> accumulators) {
    StringBuilder text = new StringBuilder();
    print(root, 0, accumulators, text);
    return text.toString();
  }

  private void print(
      RelNode node, int depth, Map<String, Object> accumulators, StringBuilder text) {
    Integer number = numbers.get(node);
    text.append("  ".repeat(depth))
        .append(
            RelOptUtil.toString(node)
                .lines()
                .findFirst()
                .orElseThrow()
                .replaceFirst("^Logical", ""))
        .append(
            number == null
                ? ""
                : " [" + Measured.describe(number, accumulators).orElse("not run") + "]")
        .append('\n');
    node.getInputs().forEach(input -> print(input, depth + 1, accumulators, text));
  }
}
