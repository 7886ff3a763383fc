package dev.freshet.planner.query;

import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.tools.RelBuilder;
import org.jspecify.annotations.Nullable;

/** A Calcite rule on one logical join. */
abstract class JoinRewrite extends RelOptRule {
  @SuppressWarnings("deprecation") // The other way to make a rule needs an annotation processor.
  JoinRewrite(String name) {
    super(operand(LogicalJoin.class, any()), name);
  }

  /** Null when the rule does not apply. */
  abstract @Nullable RelNode rewrite(Join join, RelBuilder builder);

  @Override
  public final void onMatch(RelOptRuleCall call) {
    RelNode result = rewrite(call.rel(0), call.builder());
    if (result != null) {
      call.transformTo(result);
    }
  }
}
