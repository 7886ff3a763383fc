package dev.freshet.planner.query;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.sql.type.SqlTypeUtil;

/**
 * Finds the column of the outer rows that a subquery means. Calcite numbers it as in the outer
 * query's {@code FROM}, even where the rows have since been grouped. It then declares no variable.
 */
final class OuterColumns {
  private OuterColumns() {}

  static int find(RexFieldAccess access, RelNode outer, boolean declared) {
    RelDataType from = access.getReferenceExpr().getType();
    int column = access.getField().getIndex();
    Set<Integer> found = new HashSet<>();
    if (declared ? column < outer.getRowType().getFieldCount() : hasColumns(outer, from)) {
      found.add(column);
    }
    RelNode grouped = outer instanceof Filter having ? having.getInput() : outer;
    if (!declared && grouped instanceof Aggregate aggregate) {
      List<Integer> keys = aggregate.getGroupSet().asList();
      if (hasColumns(aggregate.getInput(), from)) {
        found.add(keys.indexOf(column));
      }
      if (aggregate.getInput() instanceof Project project && hasColumns(project.getInput(), from)) {
        found.add(
            keys.stream()
                .map(project.getProjects()::get)
                .toList()
                .indexOf(RexInputRef.of(column, project.getInput().getRowType())));
      }
    }
    int only = found.size() == 1 ? found.iterator().next() : -1;
    if (only < 0
        || !SqlTypeUtil.equalSansNullability(
            outer.getCluster().getTypeFactory(),
            outer.getRowType().getFieldList().get(only).getType(),
            access.getType())) {
      throw Decorrelation.refuse(
          "this subquery's use of the outer column " + access.getField().getName());
    }
    return only;
  }

  private static boolean hasColumns(RelNode rows, RelDataType type) {
    return rows.getRowType().getFieldNames().equals(type.getFieldNames());
  }
}
