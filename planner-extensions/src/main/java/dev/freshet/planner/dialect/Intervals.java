package dev.freshet.planner.dialect;

import dev.freshet.planner.statement.StatementException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlIntervalLiteral;
import org.apache.calcite.sql.SqlIntervalQualifier;
import org.apache.calcite.sql.SqlNode;

/**
 * Spells intervals as the literals that Flink gets right. Those count months or milliseconds, and
 * have at most three digits of days. Flink takes a week for an hour, and a quarter for a month.
 */
final class Intervals {
  private static final Pattern PART =
      Pattern.compile(
          "\\G\\s*([+-]?)(?:(\\d{1,6}):(\\d\\d)(?::(\\d\\d(?:\\.\\d+)?))?|(\\d{1,12}(?:\\.\\d+)?)\\s*([a-zA-Z]+))\\s*");
  private static final int MOST_DAYS = 999;
  private static final int MOST_MONTHS = 99;

  private Intervals() {}

  /** A literal that Flink gets right is returned as it is. */
  static SqlNode literal(SqlIntervalLiteral literal) {
    SqlIntervalLiteral.IntervalValue value =
        literal.getValueAs(SqlIntervalLiteral.IntervalValue.class);
    SqlIntervalQualifier qualifier = value.getIntervalQualifier();
    String count = value.getIntervalLiteral();
    Unit unit = Unit.named(qualifier.timeUnitRange.name()).orElse(null);
    boolean isTooLong = count.matches("-?\\d{3,9}") && qualifier.useDefaultStartPrecision();
    return unit != null
            && count.matches("[+-]?\\d{1,9}")
            && (isTooLong || unit == Unit.WEEK || unit == Unit.QUARTER)
        ? of(literal, unit, Long.parseLong(count) * value.getSign())
        : literal;
  }

  static SqlNode times(SqlNode count, Unit unit) {
    return Trees.integerOf(count)
        .map(number -> of(count, unit, number))
        .orElseGet(() -> Trees.sql(count, "$1 * $2", count, of(count, unit, 1)));
  }

  /**
   * One interval, or the months and then the rest where a text such as '1 month 2 days' has both.
   */
  static List<SqlNode> parse(SqlNode literal) {
    String text =
        Trees.textOf(literal)
            .orElseThrow(
                () ->
                    Trees.refusal(
                        literal,
                        "The interval",
                        "must be a constant. Write n * INTERVAL '1 day'."));
    BigDecimal months = BigDecimal.ZERO;
    BigDecimal millis = BigDecimal.ZERO;
    int end = 0;
    for (Matcher part = PART.matcher(text); part.find(); end = part.end()) {
      BigDecimal sign = new BigDecimal(part.group(1) + "1");
      if (part.group(2) != null) {
        long minutes = Long.parseLong(part.group(2)) * 60 + Long.parseLong(part.group(3));
        BigDecimal seconds =
            new BigDecimal(Objects.toString(part.group(4), "0"))
                .add(BigDecimal.valueOf(minutes * 60));
        millis = millis.add(seconds.movePointRight(3).multiply(sign));
        continue;
      }
      Unit unit = Unit.named(part.group(6)).orElseThrow(() -> unreadable(literal));
      BigDecimal count = new BigDecimal(part.group(5)).multiply(sign);
      months = months.add(count.multiply(BigDecimal.valueOf(unit.months)));
      millis = millis.add(count.multiply(BigDecimal.valueOf(unit.millis)));
    }
    if (end == 0 || end < text.length()) {
      throw unreadable(literal);
    }
    try {
      SqlNode inMonths = months(literal, months.intValueExact());
      SqlNode inMillis = millis(literal, millis.longValueExact());
      if (months.signum() == 0) {
        return List.of(inMillis);
      }
      return millis.signum() == 0 ? List.of(inMonths) : List.of(inMonths, inMillis);
    } catch (ArithmeticException fraction) {
      throw unreadable(literal);
    }
  }

  private static StatementException unreadable(SqlNode literal) {
    return Trees.refusal(
        literal,
        "The interval",
        "must be whole months and milliseconds, as in '1 year 2 days' or '01:30:00'.");
  }

  private static SqlNode of(SqlNode at, Unit unit, long count) {
    return unit.months > 0 ? months(at, count * unit.months) : millis(at, count * unit.millis);
  }

  private static SqlNode months(SqlNode at, long months) {
    return Math.abs(months) > MOST_MONTHS
        ? Trees.sql(at, "$1 * INTERVAL '1' MONTH", Trees.number(at, months))
        : Trees.sql(at, "INTERVAL '" + months + "' MONTH");
  }

  private static SqlNode millis(SqlNode at, long millis) {
    Duration size = Duration.ofMillis(millis).abs();
    boolean isDays = millis % Unit.DAY.millis == 0;
    if (size.toDays() > MOST_DAYS) {
      return isDays
          ? Trees.sql(at, "$1 * INTERVAL '1' DAY", Trees.number(at, millis / Unit.DAY.millis))
          : Trees.sql(at, "$1 * INTERVAL '0.001' SECOND", Trees.number(at, millis));
    }
    String time =
        String.format(
            Locale.ROOT,
            " %02d:%02d:%02d.%03d",
            size.toHoursPart(),
            size.toMinutesPart(),
            size.toSecondsPart(),
            size.toMillisPart());
    return Trees.sql(
        at,
        "INTERVAL '"
            + (millis < 0 ? "-" : "")
            + size.toDays()
            + (isDays ? "' DAY(3)" : time + "' DAY(3) TO SECOND(3)"));
  }
}
