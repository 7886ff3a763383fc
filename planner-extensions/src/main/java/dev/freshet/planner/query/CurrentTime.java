package dev.freshet.planner.query;

import java.util.List;
import java.util.function.Function;
import org.apache.calcite.avatica.util.TimeUnitRange;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexDynamicParam;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.TimestampString;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;

/**
 * Makes the time an input of a view's query. {@code NOW()} and its kin become expressions on one
 * dynamic parameter, which Flink's rules move about as they would a constant, but do not fold.
 */
@Internal
public final class CurrentTime {
  private CurrentTime() {}

  static RelNode asParameter(RelNode tree) {
    RexBuilder rex = tree.getCluster().getRexBuilder();
    RelDataType instant =
        rex.getTypeFactory().createSqlType(SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE, 3);
    RexNode now = rex.makeDynamicParam(instant, 0);
    RexNode local =
        rex.makeAbstractCast(rex.getTypeFactory().createSqlType(SqlTypeName.TIMESTAMP, 3), now);
    RexShuttle replace =
        new RexShuttle() {
          @Override
          public RexNode visitCall(RexCall call) {
            if (!call.getOperands().isEmpty()) {
              return super.visitCall(call);
            }
            return switch (call.getOperator().getName()) {
              case "NOW", "CURRENT_TIMESTAMP", "CURRENT_ROW_TIMESTAMP" ->
                  Casts.cast(rex, now, call.getType());
              case "LOCALTIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME" ->
                  Casts.cast(rex, local, call.getType());
              case "UNIX_TIMESTAMP" ->
                  rex.makeCall(
                      call.getType(),
                      FlinkSqlOperatorTable.EXTRACT,
                      List.of(rex.makeFlag(TimeUnitRange.EPOCH), now));
              default -> call;
            };
          }
        };
    return Corrections.everywhere(tree, node -> node.accept(replace));
  }

  public static boolean isUsedBy(RelNode tree) {
    boolean[] found = {false};
    replace(
        tree,
        parameter -> {
          found[0] = true;
          return parameter;
        });
    return found[0];
  }

  static boolean isUsedBy(RexNode value) {
    return !value.equals(value.accept(replacing(CurrentTime::another)));
  }

  private static RexNode another(RexDynamicParam parameter) {
    return new RexDynamicParam(parameter.getType(), parameter.getIndex() + 1);
  }

  /** The query at one time. */
  public static RelNode fix(RelNode tree, long millis) {
    RexNode literal =
        tree.getCluster()
            .getRexBuilder()
            .makeTimestampWithLocalTimeZoneLiteral(TimestampString.fromMillisSinceEpoch(millis), 3);
    return replace(tree, unused -> literal);
  }

  private static RelNode replace(RelNode tree, Function<RexDynamicParam, RexNode> value) {
    return Corrections.everywhere(tree, node -> node.accept(replacing(value)));
  }

  static RexShuttle replacing(Function<RexDynamicParam, RexNode> value) {
    return new RexShuttle() {
      @Override
      public RexNode visitDynamicParam(RexDynamicParam parameter) {
        return value.apply(parameter);
      }
    };
  }
}
