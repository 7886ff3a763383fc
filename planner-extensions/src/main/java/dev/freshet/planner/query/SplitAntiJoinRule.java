package dev.freshet.planner.query;

import java.util.Comparator;
import java.util.List;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.tools.RelBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Gives {@code NOT IN} a key. Its condition is {@code l = r OR l IS NULL OR r IS NULL}, on which
 * every row would be compared with every other.
 *
 * <pre>
 * Anti(L, R, p OR q)   becomes   Anti(Anti(L, R, p), R, q)
 * </pre>
 *
 * The joins on nulls use few of {@code R}'s columns or none, so their right side nets to a count.
 */
final class SplitAntiJoinRule extends JoinRewrite {
  static final SplitAntiJoinRule INSTANCE = new SplitAntiJoinRule();

  private static final int MAX_BRANCHES = 3;

  private SplitAntiJoinRule() {
    super("SplitAntiJoinRule");
  }

  @Override
  @Nullable RelNode rewrite(Join join, RelBuilder builder) {
    List<RexNode> branches = RelOptUtil.disjunctions(join.getCondition());
    if (join.getJoinType() != JoinRelType.ANTI
        || branches.size() < 2
        || branches.size() > MAX_BRANCHES
        || branches.stream().noneMatch(branch -> branch.isA(SqlKind.EQUALS))) {
      return null;
    }
    int leftWidth = join.getLeft().getRowType().getFieldCount();
    builder.push(join.getLeft());
    for (RexNode branch :
        branches.stream().sorted(Comparator.comparing(b -> !b.isA(SqlKind.EQUALS))).toList()) {
      builder.push(join.getRight());
      if (RelOptUtil.InputFinder.bits(branch).nextSetBit(0) >= leftWidth) {
        builder.filter(RexUtil.shift(branch, -leftWidth)).antiJoin(builder.literal(true));
      } else {
        builder.antiJoin(branch);
      }
    }
    return builder.build();
  }
}
