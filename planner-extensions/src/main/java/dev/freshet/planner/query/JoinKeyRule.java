package dev.freshet.planner.query;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.tools.RelBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Gives both sides of a join's key one type, which Flink does only for {@code =}, and joins floats
 * by their text.
 *
 * <pre>
 * Join(a = b)   becomes   Join(CAST(a AS STRING) = CAST(b AS STRING))
 * </pre>
 *
 * Flink's hash join compares the keys' bytes and its nested loop their values, which differ for NaN
 * and for negative zero. A refresh must pair the same rows whichever of them it gets.
 */
final class JoinKeyRule extends JoinRewrite {
  static final JoinKeyRule INSTANCE = new JoinKeyRule();

  private JoinKeyRule() {
    super("JoinKeyRule");
  }

  @Override
  @Nullable RelNode rewrite(Join join, RelBuilder builder) {
    RexBuilder rex = builder.getRexBuilder();
    JoinKeys parts = JoinKeys.of(join);
    int leftWidth = join.getLeft().getRowType().getFieldCount();
    List<RexNode> tests = new ArrayList<>(parts.rest());
    boolean casts = false;
    for (JoinKeys.Key key : parts.keys()) {
      RexNode left = rex.makeInputRef(join.getLeft(), key.left());
      RexNode right = RexUtil.shift(rex.makeInputRef(join.getRight(), key.right()), leftWidth);
      casts |=
          SqlTypeUtil.isApproximateNumeric(left.getType())
              || (SqlTypeUtil.isIntType(left.getType())
                  && left.getType().getSqlTypeName() != right.getType().getSqlTypeName());
      tests.add(JoinKeys.equal(rex, left, right, key.strict()));
    }
    return casts
        ? join.copy(
            join.getTraitSet(),
            RexUtil.composeConjunction(rex, tests),
            join.getLeft(),
            join.getRight(),
            join.getJoinType(),
            join.isSemiJoinDone())
        : null;
  }
}
