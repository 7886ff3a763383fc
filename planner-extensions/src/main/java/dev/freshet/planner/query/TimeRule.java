package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.calcite.avatica.util.TimeUnit;
import org.apache.calcite.avatica.util.TimeUnitRange;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;

/**
 * Keeps time functions right. Flink splits a timestamp into its day and its time by a division that
 * rounds towards zero, which before 1970 gives the next day and a negative time. It also overlooks
 * microseconds in {@code CEIL} and in differences, counts an instant's {@code EPOCH} on the local
 * clock, and counts a month too many backwards.
 *
 * <pre>
 * CAST(t AS DATE)        becomes   CAST(FLOOR(t TO DAY) AS DATE)
 * EXTRACT(HOUR FROM t)   becomes   EXTRACT(HOUR FROM t + very many days)
 * </pre>
 */
final class TimeRule extends RexShuttle {
  /** Iceberg's earliest timestamp is fewer days before 1970. */
  private static final Duration MANY_DAYS = Duration.ofDays(110_000_000);

  private static final Set<TimeUnitRange> OF_THE_CLOCK =
      EnumSet.of(
          TimeUnitRange.HOUR,
          TimeUnitRange.MINUTE,
          TimeUnitRange.SECOND,
          TimeUnitRange.MILLISECOND,
          TimeUnitRange.MICROSECOND,
          TimeUnitRange.NANOSECOND);

  private final RelOptCluster cluster;
  private final RexBuilder rex;

  TimeRule(RelOptCluster cluster) {
    this.cluster = cluster;
    this.rex = cluster.getRexBuilder();
  }

  @Override
  public RexNode visitCall(RexCall original) {
    RexCall call = (RexCall) super.visitCall(original);
    List<RexNode> operands = call.getOperands();
    if (Casts.isCast(call)) {
      return cast(call, operands.get(0));
    }
    return switch (call.getKind()) {
      case EXTRACT -> extract(call, unitOf(operands.get(0)), operands.get(1));
      case FLOOR, CEIL ->
          operands.size() == 2 && isTimestamp(operands.get(0))
              ? round(call, unitOf(operands.get(1)))
              : call;
      case MINUS -> difference(call, operands.get(0), operands.get(1));
      default -> call;
    };
  }

  private RexNode cast(RexCall call, RexNode value) {
    if (SqlTypeUtil.isInterval(call.getType()) && SqlTypeUtil.isIntType(value.getType())) {
      return toInterval(call, value);
    }
    int digits = call.getType().getPrecision();
    // Flink drops digits rightly only from the third on.
    if (isTimestamp(value)
        && isTimestamp(call)
        && digits != 3
        && digits < value.getType().getPrecision()) {
      int step = (int) Math.pow(10, 9 - digits);
      RexNode cut =
          OwnFunction.call(
              cluster,
              "FLOOR_TO_DIGITS_" + digits,
              values -> {
                LocalDateTime time = timeOf(values[0]);
                return TimestampData.fromLocalDateTime(
                    time.minusNanos(time.get(ChronoField.NANO_OF_SECOND) % step));
              },
              value.getType(),
              List.of(value));
      return call.clone(call.getType(), List.of(cut));
    }
    if (value.getType().getSqlTypeName() != SqlTypeName.TIMESTAMP) {
      return call;
    }
    return switch (call.getType().getSqlTypeName()) {
      case DATE -> call.clone(call.getType(), List.of(toDay(FlinkSqlOperatorTable.FLOOR, value)));
      case TIME -> call.clone(call.getType(), List.of(after1970(value)));
      default -> call;
    };
  }

  /** Flink takes any number that is not a literal for months or milliseconds. */
  private RexNode toInterval(RexCall call, RexNode number) {
    SqlIntervalQualifier units = requireNonNull(call.getType().getIntervalQualifier());
    BigDecimal one = call.getType().getSqlTypeName().getEndUnit().multiplier;
    return one.compareTo(BigDecimal.ONE) == 0
        ? call
        : rex.makeCall(
            call.getType(),
            FlinkSqlOperatorTable.MULTIPLY,
            List.of(number, rex.makeIntervalLiteral(one, units)));
  }

  private RexNode extract(RexCall call, TimeUnitRange unit, RexNode value) {
    if (!isTimestamp(value)) {
      return call;
    } else if (unit == TimeUnitRange.EPOCH) {
      return OwnFunction.call(
          cluster,
          "EPOCH",
          values -> Math.floorDiv(((TimestampData) values[0]).getMillisecond(), 1000),
          call.getType(),
          List.of(value));
    }
    RexNode safe =
        OF_THE_CLOCK.contains(unit)
            ? after1970(local(value))
            : toDay(FlinkSqlOperatorTable.FLOOR, local(value));
    return call.clone(call.getType(), List.of(call.getOperands().get(0), safe));
  }

  /** By way of a date, since Calcite would merge two roundings of a timestamp into one. */
  private RexNode round(RexCall call, TimeUnitRange unit) {
    RexNode value = call.getOperands().get(0);
    if (call.isA(SqlKind.CEIL) && value.getType().getPrecision() > 3) {
      value =
          OwnFunction.call(
              cluster, "CEIL_TO_MILLIS", TimeRule::ceilToMillis, value.getType(), List.of(value));
    }
    if (OF_THE_CLOCK.contains(unit)) {
      return call.clone(call.getType(), List.of(value, call.getOperands().get(1)));
    }
    RexNode rounded = toDay(call.getOperator(), local(value));
    if (unit != TimeUnitRange.DAY) {
      RexNode date = rex.makeAbstractCast(typeLike(value, SqlTypeName.DATE), rounded);
      rounded =
          rex.makeAbstractCast(
              rounded.getType(),
              call.clone(date.getType(), List.of(date, call.getOperands().get(1))));
    }
    return Casts.cast(rex, rounded, call.getType());
  }

  private static Object ceilToMillis(Object[] values) {
    TimestampData time = (TimestampData) values[0];
    return TimestampData.fromEpochMillis(
        time.getMillisecond() + Integer.signum(time.getNanoOfMillisecond()));
  }

  private RexNode difference(RexCall call, RexNode to, RexNode from) {
    SqlTypeName kind = to.getType().getSqlTypeName();
    if (!isTimestamp(to) || kind != from.getType().getSqlTypeName()) {
      return call;
    } else if (call.getType().getSqlTypeName().isYearMonth()) {
      return OwnFunction.call(
          cluster,
          "MONTHS",
          values -> months(timeOf(values[0]), timeOf(values[1])),
          call.getType(),
          List.of(local(from), local(to)));
    }
    return Math.max(to.getType().getPrecision(), from.getType().getPrecision()) <= 3
        ? call
        : OwnFunction.call(
            cluster,
            "MILLIS",
            values -> ChronoUnit.MILLIS.between(timeOf(values[0]), timeOf(values[1])),
            call.getType(),
            List.of(from, to));
  }

  /** The whole months between two times. One month after January 31 is the last day of February. */
  private static int months(LocalDateTime from, LocalDateTime to) {
    if (from.isAfter(to)) {
      return -months(to, from);
    }
    int months = (int) ChronoUnit.MONTHS.between(from, to);
    return from.plusMonths(months + 1L).isAfter(to) ? months : months + 1;
  }

  private static LocalDateTime timeOf(Object timestamp) {
    return ((TimestampData) timestamp).toLocalDateTime();
  }

  private RexNode toDay(SqlOperator rounding, RexNode timestamp) {
    return rex.makeCall(
        timestamp.getType(), rounding, List.of(timestamp, rex.makeFlag(TimeUnitRange.DAY)));
  }

  private RexNode after1970(RexNode timestamp) {
    return plus(rex, timestamp, MANY_DAYS);
  }

  static RexNode plus(RexBuilder rex, RexNode time, Duration days) {
    RexNode interval =
        rex.makeIntervalLiteral(
            BigDecimal.valueOf(days.toMillis()),
            new SqlIntervalQualifier(TimeUnit.DAY, null, SqlParserPos.ZERO));
    return rex.makeCall(
        time.getType(), FlinkSqlOperatorTable.DATETIME_PLUS, List.of(time, interval));
  }

  /** What the session's clock shows at that time. */
  private RexNode local(RexNode timestamp) {
    return timestamp.getType().getSqlTypeName() == SqlTypeName.TIMESTAMP
        ? timestamp
        : rex.makeAbstractCast(typeLike(timestamp, SqlTypeName.TIMESTAMP), timestamp);
  }

  private RelDataType typeLike(RexNode timestamp, SqlTypeName name) {
    RelDataType type =
        name.allowsPrec()
            ? rex.getTypeFactory().createSqlType(name, timestamp.getType().getPrecision())
            : rex.getTypeFactory().createSqlType(name);
    return rex.getTypeFactory().createTypeWithNullability(type, timestamp.getType().isNullable());
  }

  private static boolean isTimestamp(RexNode value) {
    SqlTypeName name = value.getType().getSqlTypeName();
    return name == SqlTypeName.TIMESTAMP || name == SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE;
  }

  private static TimeUnitRange unitOf(RexNode flag) {
    return TimeUnitRange.valueOf(requireNonNull(((RexLiteral) flag).getValue()).toString());
  }
}
