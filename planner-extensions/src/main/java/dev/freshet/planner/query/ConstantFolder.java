package dev.freshet.planner.query;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexExecutor;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.type.SqlTypeName;

/**
 * Flink's folding of constants, but for a {@code FLOAT} that is infinite or NaN. No literal holds
 * one, so it stays an expression, as Flink leaves such a {@code DOUBLE}.
 */
record ConstantFolder(RexExecutor flinks) implements RexExecutor {
  @Override
  public void reduce(RexBuilder rex, List<RexNode> constants, List<RexNode> folded) {
    if (constants.stream().noneMatch(ConstantFolder::isFloat)) {
      flinks.reduce(rex, constants, folded);
      return;
    }
    for (RexNode constant : constants) {
      List<RexNode> one = new ArrayList<>();
      try {
        flinks.reduce(rex, List.of(constant), one);
        folded.addAll(one);
      } catch (NumberFormatException notFinite) {
        folded.add(constant);
      }
    }
  }

  private static boolean isFloat(RexNode constant) {
    return constant.getType().getSqlTypeName() == SqlTypeName.FLOAT;
  }
}
