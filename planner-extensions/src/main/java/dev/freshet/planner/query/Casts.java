package dev.freshet.planner.query;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.validate.SqlValidatorUtil;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;

/** Gives a rewritten node exactly the type of the node that it replaces. */
@Internal
public final class Casts {
  private Casts() {}

  /**
   * Casts the leading columns to exactly the type's, and takes its names. Any further column stays.
   */
  public static RelNode project(RelNode input, List<? extends RexNode> columns, RelDataType type) {
    List<RexNode> cast = new ArrayList<>(columns);
    List<String> names = new ArrayList<>(type.getFieldNames());
    type.getFieldList()
        .forEach(
            field ->
                cast.set(
                    field.getIndex(),
                    cast(
                        input.getCluster().getRexBuilder(),
                        columns.get(field.getIndex()),
                        field.getType())));
    names.addAll(Collections.nCopies(cast.size() - names.size(), "$weight"));
    return LogicalProject.create(
        input, List.of(), cast, SqlValidatorUtil.uniquify(names, true), Set.of());
  }

  public static RexNode cast(RexBuilder rex, RexNode value, RelDataType type) {
    return value.getType().equals(type) ? value : rex.makeAbstractCast(type, value);
  }

  /** {@code TRY_CAST} has no kind of its own. */
  static boolean isCast(RexCall call) {
    return call.isA(SqlKind.CAST) || call.getOperator().equals(FlinkSqlOperatorTable.TRY_CAST);
  }
}
