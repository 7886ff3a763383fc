package dev.freshet.planner.dialect;

import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.function.NumberPattern;
import dev.freshet.planner.function.TimeFunctions;
import dev.freshet.planner.function.TimePattern;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.jspecify.annotations.Nullable;

/** Respells arithmetic on dates and times, and the functions that take a unit or a zone. */
final class DateRule {
  static final Set<String> NAMES =
      Set.of(
          "DATE_TRUNC",
          "DATE_BIN",
          "DATE_PART",
          "DATEPART",
          "DATEDIFF",
          "DATE_DIFF",
          "DATEADD",
          "DATE_ADD",
          "DATE_SUB",
          "TIMEZONE",
          "MAKE_INTERVAL",
          "TO_CHAR");
  private static final Set<String> FIELDS =
      Set.of("DOY", "ISODOW", "ISOYEAR", "DECADE", "CENTURY", "MILLENNIUM");
  private static final Set<SqlTypeName> DAYS_AND_MORE =
      EnumSet.of(
          SqlTypeName.INTERVAL_DAY_HOUR,
          SqlTypeName.INTERVAL_DAY_MINUTE,
          SqlTypeName.INTERVAL_DAY_SECOND);

  private final Typing types;
  private final boolean isPostgres;

  /**
   * For each difference of timestamps its exact seconds, since an interval has only milliseconds.
   */
  private final IdentityHashMap<SqlNode, SqlNode> exactSeconds = new IdentityHashMap<>();

  /** The intervals that are a sum of months and days, for which Flink has no type. */
  private final Set<SqlNode> mixed = Collections.newSetFromMap(new IdentityHashMap<>());

  DateRule(Typing types, Dialect dialect) {
    this.types = types;
    this.isPostgres = dialect == Dialect.POSTGRES;
  }

  /** In {@code DATEADD(day, 1, d)}, the first word is no column. */
  static void quoteUnit(SqlCall call) {
    boolean takesUnit =
        switch (Trees.nameOf(call)) {
          case "DATE_TRUNC", "DATE_PART", "DATEPART" -> call.operandCount() == 2;
          case "DATEDIFF", "DATE_DIFF", "DATEADD", "DATE_ADD" -> call.operandCount() == 3;
          default -> false;
        };
    if (takesUnit && call.operand(0) instanceof SqlIdentifier unit && unit.isSimple()) {
      call.setOperand(0, Trees.text(unit, unit.getSimple()));
    }
  }

  /** Empty for a call that needs nothing. */
  Optional<SqlNode> apply(SqlCall call) {
    if (call.operandCount() == 2
        && (call.isA(SqlKind.BINARY_COMPARISON)
            || call.isA(EnumSet.of(SqlKind.PLUS, SqlKind.MINUS)))) {
      typeText(call, 0);
      typeText(call, 1);
    }
    List<SqlNode> all = call.getOperandList();
    return Optional.ofNullable(
        switch (Trees.nameOf(call) + "/" + all.size()) {
          case "INTERVAL TEXT/1" -> interval(all.get(0));
          case "INTERVAL/2" ->
              Unit.named(((SqlIntervalQualifier) all.get(1)).timeUnitRange.name())
                  .filter(
                      unit ->
                          unit == Unit.WEEK
                              || unit == Unit.QUARTER
                              || Trees.integerOf(all.get(0)).isPresent())
                  .map(unit -> Intervals.times(all.get(0), unit))
                  .orElse(null);
          case "+/2" ->
              isTime(all.get(1))
                  ? shifted(all.get(1), "+", all.get(0))
                  : shifted(all.get(0), "+", all.get(1));
          case "-/2" ->
              isTime(all.get(1))
                  ? difference(all.get(0), all.get(1))
                  : shifted(all.get(0), "-", all.get(1));
          case "</2", "<=/2", ">/2", ">=/2", "=/2", "<>/2" ->
              all.stream().anyMatch(exactSeconds::containsKey)
                      && all.stream().allMatch(this::isDuration)
                  ? call.getOperator()
                      .createCall(
                          call.getParserPosition(), all.stream().map(this::seconds).toList())
                  : null;
          case "AT TIME ZONE/2" -> atZone(all.get(0), all.get(1));
          case "TIMEZONE/2" -> atZone(all.get(1), all.get(0));
          case "DATE_TRUNC/2" -> truncated(unit(call), time(all.get(1)));
          case "DATE_BIN/3" -> binned(call);
          case "DATE_PART/2", "DATEPART/2" ->
              field(call, Trees.textOf(all.get(0)).orElse(""), time(all.get(1)));
          case "EXTRACT/2" -> extracted(call);
          case "DATEDIFF/2", "DATE_DIFF/2" ->
              boundaries(Unit.DAY, time(all.get(1)), time(all.get(0)));
          case "DATEDIFF/3", "DATE_DIFF/3" ->
              boundaries(unit(call), time(all.get(1)), time(all.get(2)));
          case "DATEADD/3", "DATE_ADD/3" ->
              added(time(all.get(2)), "+", Intervals.times(all.get(1), unit(call)));
          case "DATE_ADD/2" -> added(time(all.get(0)), "+", daysOrInterval(all.get(1)));
          case "DATE_SUB/2" -> added(time(all.get(0)), "-", daysOrInterval(all.get(1)));
          case "TO_CHAR/2" -> formatted(call);
          case "TO_TIMESTAMP/2", "TO_DATE/2" -> isPostgres ? parsed(call) : null;
          case "TO_TIMESTAMP/1" ->
              types.is(all.get(0), SqlTypeUtil::isNumeric)
                  ? Trees.sql(call, "$FROM_EPOCH(CAST($1 AS DECIMAL(20, 6)))", all.get(0))
                  : null;
          case "AGE/1", "AGE/2" ->
              throw Trees.refusal(
                  call,
                  "AGE",
                  "can only be given to EXTRACT or DATE_PART, for its YEAR, MONTH or DAY.");
          default ->
              Trees.nameOf(call).equals("MAKE_INTERVAL") && !all.isEmpty()
                  ? sumOf(IntervalCalls.made(call, types))
                  : null;
        });
  }

  /** Whether the call might have needed respelling, had its operands' types been known. */
  boolean dependsOnType(SqlCall call) {
    return isPostgres && call.getKind() == SqlKind.EXTRACT;
  }

  /**
   * A quoted literal beside an interval, or added to a time, is an interval unless it is a time.
   */
  private void typeText(SqlCall call, int side) {
    SqlNode literal = call.operand(side);
    SqlNode other = call.operand(1 - side);
    String text = Trees.textOf(literal).orElse(null);
    if (text != null
        && (types.is(other, SqlTypeUtil::isInterval)
            || (!call.isA(SqlKind.BINARY_COMPARISON) && isTime(other)))) {
      call.setOperand(side, TimeText.parse(text).isPresent() ? time(literal) : interval(literal));
    }
  }

  private SqlNode interval(SqlNode literal) {
    return sumOf(Intervals.parse(literal));
  }

  private SqlNode sumOf(List<SqlNode> parts) {
    if (parts.size() == 1) {
      return parts.get(0);
    }
    SqlNode sum = Trees.sql(parts.get(0), "$1 + $2", parts.get(0), parts.get(1));
    mixed.add(sum);
    return sum;
  }

  private boolean isTime(SqlNode value) {
    return types.isTimestamp(value) || types.is(value, SqlTypeName.DATE);
  }

  private boolean isDuration(SqlNode value) {
    return types.is(value, type -> SqlTypeName.DAY_INTERVAL_TYPES.contains(type.getSqlTypeName()));
  }

  /** A quoted literal where a time is due. */
  private static SqlNode time(SqlNode value) {
    return Trees.textOf(value)
        .map(
            text ->
                Trees.sql(
                    value,
                    text.length() > 10 ? "CAST($1 AS TIMESTAMP(6))" : "CAST($1 AS DATE)",
                    value))
        .orElse(value);
  }

  /** On the clock of the session's zone. */
  private SqlNode local(SqlNode time) {
    return types.is(time, SqlTypeName.TIMESTAMP)
        ? time
        : Trees.sql(time, "CAST($1 AS TIMESTAMP(6))", time);
  }

  private static Unit unit(SqlCall call) {
    return Trees.textOf(call.operand(0))
        .flatMap(Unit::named)
        .orElseThrow(
            () ->
                Trees.refusal(
                    call, Trees.nameOf(call), "needs a unit first, from 'year' to 'millisecond'."));
  }

  private SqlNode daysOrInterval(SqlNode amount) {
    return types.is(amount, SqlTypeUtil::isIntType) ? Intervals.times(amount, Unit.DAY) : amount;
  }

  private @Nullable SqlNode shifted(SqlNode time, String sign, SqlNode amount) {
    if (mixed.contains(amount)) {
      return added(added(time, sign, Trees.operand(amount, 0)), sign, Trees.operand(amount, 1));
    } else if (!types.is(time, SqlTypeName.DATE)) {
      return null;
    } else if (types.is(amount, SqlTypeUtil::isIntType)) {
      return added(time, sign, daysOrInterval(amount));
    }
    boolean givesTimestamp =
        types.is(
            amount,
            type ->
                isPostgres
                    ? SqlTypeUtil.isInterval(type)
                    : DAYS_AND_MORE.contains(type.getSqlTypeName()));
    return givesTimestamp ? added(local(time), sign, amount) : null;
  }

  /** Flink would drop the hours of such an interval when it adds them to a date. */
  private SqlNode added(SqlNode time, String sign, SqlNode interval) {
    boolean needsClock =
        types.is(time, SqlTypeName.DATE)
            && types.is(interval, type -> DAYS_AND_MORE.contains(type.getSqlTypeName()));
    return Trees.sql(time, "$1 " + sign + " $2", needsClock ? local(time) : time, interval);
  }

  private @Nullable SqlNode difference(SqlNode end, SqlNode start) {
    if (!isTime(end)) {
      return null;
    } else if (!types.isTimestamp(end) && !types.isTimestamp(start)) {
      return Trees.sql(end, "TIMESTAMPDIFF(DAY, $1, $2)", start, end);
    }
    SqlNode seconds = secondsBetween(start, end);
    SqlNode interval =
        Trees.sql(
            end, "CAST($1 * 1000 AS BIGINT) * INTERVAL '0 00:00:00.001' DAY TO SECOND(3)", seconds);
    exactSeconds.put(interval, seconds);
    return interval;
  }

  private SqlNode secondsBetween(SqlNode start, SqlNode end) {
    boolean zoned = types.isZoned(start) || types.isZoned(end);
    return Trees.sql(end, "$1 - $2", epoch(end, zoned), epoch(start, zoned));
  }

  private SqlNode epoch(SqlNode time, boolean zoned) {
    return zoned
        ? Trees.sql(time, "$EPOCH($TO_ZONE(CAST($1 AS TIMESTAMP_LTZ(6)), 'UTC'))", time)
        : Trees.sql(time, "$EPOCH($1)", local(time));
  }

  private SqlNode seconds(SqlNode interval) {
    return exactSeconds.getOrDefault(
        interval,
        Trees.sql(interval, "$EPOCH(TIMESTAMP '1970-01-01 00:00:00.000' + $1)", interval));
  }

  private SqlNode atZone(SqlNode time, SqlNode zone) {
    try {
      Trees.textOf(zone).ifPresent(TimeFunctions::zone);
    } catch (ViewFailure unknown) {
      throw Trees.refusal(
          zone, "The time zone", "is unknown. Write a name such as 'UTC' or 'Europe/Paris'.");
    }
    return types.is(time, SqlTypeName.TIMESTAMP)
        ? Trees.sql(time, "$FROM_ZONE($1, $2)", time, zone)
        : Trees.sql(time, "$TO_ZONE(CAST($1 AS TIMESTAMP_LTZ(6)), $2)", time, zone);
  }

  /** A week starts on Monday. */
  private SqlNode truncated(Unit unit, SqlNode time) {
    boolean isDate = types.is(time, SqlTypeName.DATE);
    if (isDate && unit.compareTo(Unit.DAY) >= 0) {
      return time;
    } else if (unit != Unit.WEEK) {
      return Trees.sql(time, "FLOOR($1 TO " + unit + ")", time);
    }
    SqlNode day = Trees.sql(time, "CAST($1 AS DATE)", time);
    SqlNode monday = Trees.sql(time, "$1 - (EXTRACT(ISODOW FROM $1) - 1) * INTERVAL '1' DAY", day);
    RelDataType type = types.of(time);
    return isDate || type == null ? monday : Trees.cast(monday, type);
  }

  /** {@code DATE_BIN(stride, time, origin)}: the last whole number of strides from the origin. */
  private SqlNode binned(SqlCall call) {
    SqlNode given = call.operand(0);
    SqlNode stride = Trees.textOf(given).isPresent() ? interval(given) : given;
    if (!isDuration(stride)) {
      throw Trees.refusal(call, "DATE_BIN", "needs an interval without months first.");
    }
    SqlNode time = time(call.operand(1));
    boolean zoned = types.isZoned(time);
    SqlNode start =
        Trees.sql(
            call,
            "$TIME_BIN($1, $2, $3)",
            seconds(stride),
            epoch(time, zoned),
            epoch(
                Trees.textOf(call.operand(2)).isPresent() && zoned
                    ? new Coercion(types)
                        .apply(
                            (SqlCall)
                                Trees.sql(
                                    call, "CAST($1 AS TIMESTAMP_LTZ(6))", call.<SqlNode>operand(2)))
                    : time(call.operand(2)),
                zoned));
    return zoned ? start : Trees.sql(call, "$TO_ZONE($1, 'UTC')", start);
  }

  private @Nullable SqlNode extracted(SqlCall call) {
    SqlIntervalQualifier unit = call.operand(0);
    String name = Objects.toString(unit.timeFrameName, unit.timeUnitRange.name());
    SqlNode value = call.operand(1);
    boolean differs = isPostgres && name.matches("DOW|EPOCH|SECOND|MILLISECOND") && isTime(value);
    return differs || (name.equals("EPOCH") && isDuration(value)) ? field(call, name, value) : null;
  }

  /** As PostgreSQL counts: Sunday is day 0, and seconds have their fraction. */
  private SqlNode field(SqlCall call, String typed, SqlNode value) {
    String name = Unit.named(typed).map(Unit::name).orElse(typed.toUpperCase(Locale.ROOT));
    if (name.equals("EPOCH")) {
      return isDuration(value) ? seconds(value) : epoch(value, types.isZoned(value));
    } else if (name.equals("DOW")) {
      return Trees.sql(call, "MOD(EXTRACT(ISODOW FROM CAST($1 AS DATE)), 7)", value);
    } else if (name.endsWith("SECOND") && Unit.named(name).isPresent() && isTime(value)) {
      SqlNode seconds = Trees.sql(call, "$EPOCH($1) - $EPOCH(FLOOR($1 TO MINUTE))", local(value));
      return name.equals("SECOND") ? seconds : Trees.sql(call, "$1 * 1000", seconds);
    } else if (FIELDS.contains(name) || Unit.named(name).isPresent()) {
      return Trees.sql(
          call, "EXTRACT(" + name + " FROM $1)", types.isZoned(value) ? local(value) : value);
    }
    throw Trees.refusal(
        call, Trees.nameOf(call), "needs a field first, such as 'year', 'dow' or 'epoch'.");
  }

  /** How many of a unit's boundaries lie between two times. */
  private SqlNode boundaries(Unit unit, SqlNode start, SqlNode end) {
    if (unit.months > 0) {
      String index =
          "EXTRACT(YEAR FROM $1) * %d + (EXTRACT(MONTH FROM $1) - 1) / %d"
              .formatted(12 / unit.months, unit.months);
      return Trees.sql(
          end, "$1 - $2", Trees.sql(end, index, local(end)), Trees.sql(start, index, local(start)));
    }
    // A day is one on the calendar, however many hours it has.
    boolean inDays = unit.millis >= Unit.DAY.millis;
    SqlNode seconds =
        secondsBetween(
            truncated(unit, inDays ? local(start) : start),
            truncated(unit, inDays ? local(end) : end));
    return Trees.sql(
        end, "CAST($1 * 1000 AS BIGINT) / $2", seconds, Trees.number(end, unit.millis));
  }

  private SqlNode formatted(SqlCall call) {
    if (types.is(call.operand(0), SqlTypeUtil::isExactNumeric)) {
      Trees.textOf(call.operand(1))
          .ifPresent(
              pattern -> checked(call, () -> NumberPattern.format(BigDecimal.ZERO, pattern)));
      return Trees.sql(
          call, "$NUMBER_TO_CHAR(CAST($1 AS STRING), $2)", call.operand(0), call.operand(1));
    } else if (!isTime(call.operand(0))) {
      throw Trees.refusal(
          call,
          "TO_CHAR",
          "takes a date, a timestamp, an integer or a decimal. Cast the value to one.");
    }
    Trees.textOf(call.operand(1))
        .ifPresent(
            pattern ->
                checked(call, () -> TimePattern.format(LocalDateTime.MIN.withYear(1), pattern)));
    return Trees.sql(call, "$TO_CHAR($1, $2)", local(call.operand(0)), call.operand(1));
  }

  private static SqlNode parsed(SqlCall call) {
    Trees.textOf(call.operand(1))
        .ifPresent(pattern -> checked(call, () -> TimePattern.parser(pattern)));
    String type = Trees.nameOf(call).equals("TO_DATE") ? "DATE" : "TIMESTAMP_LTZ(6)";
    return Trees.sql(
        call, "CAST($PARSE_TIME($1, $2) AS " + type + ")", call.operand(0), call.operand(1));
  }

  private static void checked(SqlCall call, Runnable use) {
    try {
      use.run();
    } catch (ViewFailure unsupported) {
      throw Trees.refusal(call, Trees.nameOf(call), "cannot run. " + unsupported.getMessage());
    }
  }

  /** The array of the values of {@code GENERATE_SERIES(first, last [, step])}. */
  SqlNode series(SqlCall call) {
    List<SqlNode> all = call.getOperandList();
    if (all.size() == 3 && isTime(time(all.get(0)))) {
      SqlNode step = Trees.textOf(all.get(2)).isPresent() ? interval(all.get(2)) : all.get(2);
      if (types.is(step, SqlTypeUtil::isInterval)
          && !types.isZoned(all.get(0))
          && !types.isZoned(all.get(1))) {
        boolean inMonths = !isDuration(step);
        return Trees.sql(
            call,
            inMonths
                ? "$TIME_SERIES($1, $2, CAST(TIMESTAMPDIFF(MONTH, DATE '1970-01-01', DATE '1970-01-01' + $3) AS BIGINT), CAST(0 AS BIGINT))"
                : "$TIME_SERIES($1, $2, CAST(0 AS BIGINT), CAST($3 * 1000 AS BIGINT))",
            local(all.get(0)),
            local(all.get(1)),
            inMonths ? step : seconds(step));
      }
    } else if ((all.size() == 2 || all.size() == 3)
        && all.stream().allMatch(bound -> types.is(bound, SqlTypeUtil::isIntType))) {
      SqlNode series =
          Trees.sql(
              call,
              "$SERIES(CAST($1 AS BIGINT), CAST($2 AS BIGINT), CAST($3 AS BIGINT))",
              all.get(0),
              all.get(1),
              all.size() == 3 ? all.get(2) : Trees.number(call, 1));
      return all.stream().anyMatch(bound -> types.is(bound, SqlTypeName.BIGINT))
          ? series
          : Trees.sql(call, "CAST($1 AS ARRAY<INT>)", series);
    }
    throw Trees.refusal(
        call,
        "GENERATE_SERIES",
        "takes two or three integers, or two dates or timestamps without a zone and an interval.");
  }
}
