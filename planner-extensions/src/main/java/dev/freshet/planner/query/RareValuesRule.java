package dev.freshet.planner.query;

import dev.freshet.planner.function.FunctionModule;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeUtil;

/**
 * Guards common functions against rare values, on which Flink's code fails or goes by the Julian
 * calendar. It applies when code is made, so that the fingerprints of their plans stay the same.
 */
final class RareValuesRule extends RexShuttle {
  /** The calendar and its weeks repeat after 400 years. These are 1,600, which lead past 1582. */
  private static final Duration WHOLE_CYCLES = Duration.ofDays(4 * 146_097);

  private final RexBuilder rex;

  RareValuesRule(RexBuilder rex) {
    this.rex = rex;
  }

  @Override
  public RexNode visitCall(RexCall original) {
    RexCall call = (RexCall) super.visitCall(original);
    List<RexNode> operands = call.getOperands();
    if (FunctionModule.isUsers(call)) {
      return call;
    }
    return switch (call.getOperator().getName()) {
      case "ROUND", "TRUNCATE" -> unlessInfinite(call, operands.get(0));

      case "FLOOR", "CEIL" -> SqlTypeUtil.isDate(call.getType()) ? afterTheReform(call) : call;
      default -> call;
    };
  }

  /** Only a NaN or an infinity, less itself, is not zero. */
  private RexNode unlessInfinite(RexCall call, RexNode number) {
    if (!SqlTypeUtil.isApproximateNumeric(number.getType())) {
      return call;
    }
    RexNode difference = rex.makeCall(SqlStdOperatorTable.MINUS, number, number);
    return rex.makeCall(
        call.getType(),
        SqlStdOperatorTable.CASE,
        List.of(
            rex.makeCall(
                SqlStdOperatorTable.NOT_EQUALS, difference, rex.makeApproxLiteral(BigDecimal.ZERO)),
            Casts.cast(rex, number, call.getType()),
            call));
  }

  private RexNode afterTheReform(RexCall call) {
    RexNode later = TimeRule.plus(rex, call.getOperands().get(0), WHOLE_CYCLES);
    return TimeRule.plus(
        rex,
        call.clone(call.getType(), List.of(later, call.getOperands().get(1))),
        WHOLE_CYCLES.negated());
  }
}
