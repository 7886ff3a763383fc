package dev.freshet.planner.refresh;

import dev.freshet.planner.query.WideAverage;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexWindowBound;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.jspecify.annotations.Nullable;

/**
 * What a window's functions need of the rows before a change.
 *
 * @param carries for each call
 * @param leadIn how many of those rows they need themselves
 */
record WindowCalls(List<Carry> carries, long leadIn) {
  /** What all the rows before those add to a result. */
  enum Carry {
    NOTHING,
    SUM,
    LEAST,
    GREATEST
  }

  /** A distance beyond any tail. */
  private static final long FAR = Integer.MAX_VALUE;

  /** Empty if a function needs more, as one does that looks to its partition's end. */
  static Optional<WindowCalls> of(Window window) {
    Window.Group group = window.groups.get(0);
    if (window.groups.size() > 1
        || group.orderKeys.getFieldCollations().isEmpty()
        || !group.keys.asList().stream().allMatch(key -> Weights.isPlainKey(typeOf(window, key)))) {
      return Optional.empty();
    }
    List<Carry> carries = new ArrayList<>();
    long back = 0;
    long ahead = 0;
    for (Window.RexWinAggCall call : group.aggCalls) {
      Carry carry = running(call, group);
      carries.add(carry == null ? Carry.NOTHING : carry);
      if (call.isA(SqlKind.LAG) || call.isA(SqlKind.LEAD)) {
        long rows =
            call.ignoreNulls
                ? FAR
                : call.getOperands().size() < 2 ? 1 : number(window, call.getOperands().get(1));
        back = Math.max(back, call.isA(SqlKind.LAG) ? rows : 0);
        ahead = Math.max(ahead, call.isA(SqlKind.LEAD) ? rows : 0);
      } else if (carry == null) {
        boolean isFramed = group.isRows && call.getOperator().allowsFraming();
        for (RexWindowBound bound : List.of(group.lowerBound, group.upperBound)) {
          long rows = isFramed ? distance(window, bound) : FAR;
          back = Math.max(back, bound.isFollowing() ? 0 : rows);
          ahead = Math.max(ahead, bound.isFollowing() ? rows : 0);
        }
      }
    }
    // What is carried holds only from the lead-in's end on, and looking ahead changes rows in it.
    boolean clash = ahead > 0 && carries.stream().anyMatch(carry -> carry != Carry.NOTHING);
    return clash || back + ahead >= FAR
        ? Optional.empty()
        : Optional.of(new WindowCalls(carries, Math.max(1, back + ahead)));
  }

  private static RelDataType typeOf(Window window, int column) {
    return window.getRowType().getFieldList().get(column).getType();
  }

  /** Null unless it is a function of all the rows so far that can go on from its own result. */
  private static @Nullable Carry running(Window.RexWinAggCall call, Window.Group group) {
    if (call.isA(List.of(SqlKind.ROW_NUMBER, SqlKind.RANK, SqlKind.DENSE_RANK))) {
      return Carry.SUM;
    } else if (call.distinct
        || !group.lowerBound.isUnbounded()
        || !group.upperBound.isCurrentRow()) {
      return null;
    }
    RelDataType type =
        call.getOperands().isEmpty() ? call.getType() : call.getOperands().get(0).getType();
    boolean addsUp =
        SqlTypeUtil.isIntType(type)
            || (SqlTypeUtil.isDecimal(type) && !WideAverage.sumMayOverflow(type));
    boolean compares = SqlTypeUtil.isExactNumeric(type) || SqlTypeUtil.isDatetime(type);
    return switch (call.getKind()) {
      case COUNT -> Carry.SUM;
      case SUM0 -> addsUp ? Carry.SUM : null;
      case SUM -> addsUp && !type.isNullable() ? Carry.SUM : null;
      case MIN -> compares ? Carry.LEAST : null;
      case MAX -> compares ? Carry.GREATEST : null;
      default -> null;
    };
  }

  private static long distance(Window window, RexWindowBound bound) {
    return bound.isCurrentRow() ? 0 : bound.isUnbounded() ? FAR : number(window, bound.getOffset());
  }

  /** A window refers to its constants as if they were columns after its input's. */
  private static long number(Window window, @Nullable RexNode operand) {
    int width = window.getInput().getRowType().getFieldCount();
    RexNode value =
        operand instanceof RexInputRef ref && ref.getIndex() >= width
            ? window.constants.get(ref.getIndex() - width)
            : operand;
    Long rows = value instanceof RexLiteral literal ? literal.getValueAs(Long.class) : null;
    return rows == null || rows < 0 ? FAR : Math.min(rows, FAR);
  }
}
