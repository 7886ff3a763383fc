package dev.freshet.planner.dialect;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.type.SqlTypeUtil;

/** {@code AGE} and {@code MAKE_INTERVAL}, whose months with days are of no type that Flink has. */
final class IntervalCalls {
  private static final List<String> PARAMETERS =
      List.of("years", "months", "weeks", "days", "hours", "mins", "secs");
  private static final List<Unit> UNITS =
      List.of(Unit.YEAR, Unit.MONTH, Unit.WEEK, Unit.DAY, Unit.HOUR, Unit.MINUTE, Unit.SECOND);

  private IntervalCalls() {}

  /**
   * {@code EXTRACT(YEAR FROM AGE(a, b))} and its like as one call, before its operands are spelled.
   */
  static Optional<SqlNode> fieldOfAge(SqlCall call, Catalogs catalogs) {
    if (!Set.of("EXTRACT", "DATE_PART", "DATEPART").contains(Trees.nameOf(call))
        || call.operandCount() != 2
        || !(call.operand(1) instanceof SqlCall age)
        || !Trees.nameOf(age).equals("AGE")
        || catalogs.isUsers(age)) {
      return Optional.empty();
    }
    Optional<String> field =
        call.operand(0) instanceof SqlIntervalQualifier unit
            ? Optional.of(unit.timeUnitRange.name())
            : Trees.textOf(call.operand(0));
    List<SqlNode> times = new ArrayList<>(age.getOperandList());
    if (times.size() == 1) {
      times.add(0, Trees.sql(age, "CURRENT_DATE"));
    }
    return field
        .flatMap(Unit::named)
        .filter(unit -> times.size() == 2 && Set.of(Unit.YEAR, Unit.MONTH, Unit.DAY).contains(unit))
        .map(
            unit ->
                Trees.sql(
                    call,
                    "$AGE('" + unit + "', CAST($1 AS TIMESTAMP(6)), CAST($2 AS TIMESTAMP(6)))",
                    times.get(0),
                    times.get(1)));
  }

  /** The parts of {@code MAKE_INTERVAL}, as {@link Intervals#parse} gives those of a text. */
  static List<SqlNode> made(SqlCall call, Typing types) {
    List<SqlNode> months = new ArrayList<>();
    List<SqlNode> rest = new ArrayList<>();
    for (int i = 0; i < call.operandCount(); i++) {
      SqlNode count = call.operand(i);
      int place = i;
      if (count.getKind() == SqlKind.ARGUMENT_ASSIGNMENT) {
        place = PARAMETERS.indexOf(Trees.operand(count, 1).toString().toLowerCase(Locale.ROOT));
        count = Trees.operand(count, 0);
      }
      if (place < 0 || place >= UNITS.size() || !types.is(count, SqlTypeUtil::isIntType)) {
        throw Trees.refusal(
            call, "MAKE_INTERVAL", "takes whole " + String.join(", ", PARAMETERS) + ".");
      }
      Unit unit = UNITS.get(place);
      (unit.months > 0 ? months : rest).add(Intervals.times(count, unit));
    }
    return Stream.of(months, rest)
        .flatMap(
            parts -> parts.stream().reduce((a, b) -> Trees.sql(call, "$1 + $2", a, b)).stream())
        .toList();
  }
}
