package dev.freshet.planner.function;

import dev.freshet.operators.expression.ViewFailure;
import java.time.DayOfWeek;
import java.time.LocalDateTime;
import java.time.Month;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.format.SignStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.IsoFields;
import java.time.temporal.TemporalField;
import java.time.temporal.WeekFields;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.annotation.Internal;

/** PostgreSQL's patterns for {@code TO_CHAR} and {@code TO_TIMESTAMP}, as Java's formatters. */
@Internal
public final class TimePattern {
  private record Digits(TemporalField field, int width) {}

  private static final Map<String, Digits> NUMBERS =
      Map.ofEntries(
          Map.entry("YYYY", new Digits(ChronoField.YEAR, 4)),
          Map.entry("IYYY", new Digits(IsoFields.WEEK_BASED_YEAR, 4)),
          Map.entry("Q", new Digits(IsoFields.QUARTER_OF_YEAR, 1)),
          Map.entry("MM", new Digits(ChronoField.MONTH_OF_YEAR, 2)),
          Map.entry("IW", new Digits(IsoFields.WEEK_OF_WEEK_BASED_YEAR, 2)),
          Map.entry("WW", new Digits(ChronoField.ALIGNED_WEEK_OF_YEAR, 2)),
          Map.entry("DDD", new Digits(ChronoField.DAY_OF_YEAR, 3)),
          Map.entry("DD", new Digits(ChronoField.DAY_OF_MONTH, 2)),
          Map.entry("D", new Digits(WeekFields.SUNDAY_START.dayOfWeek(), 1)),
          Map.entry("ID", new Digits(ChronoField.DAY_OF_WEEK, 1)),
          Map.entry("HH24", new Digits(ChronoField.HOUR_OF_DAY, 2)),
          Map.entry("HH12", new Digits(ChronoField.CLOCK_HOUR_OF_AMPM, 2)),
          Map.entry("HH", new Digits(ChronoField.CLOCK_HOUR_OF_AMPM, 2)),
          Map.entry("MI", new Digits(ChronoField.MINUTE_OF_HOUR, 2)),
          Map.entry("SS", new Digits(ChronoField.SECOND_OF_MINUTE, 2)));

  /** Quoted text, a field with or without FM before it, or any other character. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?is)\"([^\"]*)\"|(FM)?(YYYY|IYYY|YY|Q|MONTH|MON|MM|MI|MS|IW|WW|DAY|DY|DDD|DD|D|ID|HH24|HH12|HH|SSSS|SS|US|AM|PM)|.");

  /** The letters that PostgreSQL has no field for, which it copies. */
  private static final Pattern PLAIN = Pattern.compile("(?s)[TZ]|[^A-Za-z]");

  private static final int NAME_WIDTH = 9;
  private static final int MOST_CACHED = 1000;
  private static final Map<List<Object>, DateTimeFormatter> CACHE = new ConcurrentHashMap<>();

  private TimePattern() {}

  public static String format(LocalDateTime time, String pattern) {
    return cached(pattern, false).format(time);
  }

  public static DateTimeFormatter parser(String pattern) {
    return cached(pattern, true);
  }

  private static DateTimeFormatter cached(String pattern, boolean parses) {
    if (CACHE.size() > MOST_CACHED) {
      CACHE.clear();
    }
    return CACHE.computeIfAbsent(List.of(pattern, parses), unused -> build(pattern, parses));
  }

  private static DateTimeFormatter build(String pattern, boolean parses) {
    DateTimeFormatterBuilder out = new DateTimeFormatterBuilder().parseCaseInsensitive();
    Set<String> fields = new HashSet<>();
    for (Matcher token = TOKEN.matcher(pattern); token.find(); ) {
      String field = token.group(3);
      if (field != null) {
        fields.add(field.toUpperCase(Locale.ROOT));
        boolean isFollowed = pattern.substring(token.end()).matches("[A-Za-z].*");
        append(
            out,
            field,
            parses ? isFollowed && !field.matches("(?i)MONTH|DAY") : token.group(2) == null);
      } else if (token.group(1) != null
          || (PLAIN.matcher(token.group()).matches() && !pattern.startsWith("TZ", token.start()))) {
        out.appendLiteral(Objects.toString(token.group(1), token.group()));
      } else {
        throw unsupported(pattern.substring(token.start()));
      }
    }
    if (parses) {
      out.parseDefaulting(ChronoField.YEAR, 1);
      if (!fields.contains("DDD")) {
        out.parseDefaulting(ChronoField.MONTH_OF_YEAR, 1)
            .parseDefaulting(ChronoField.DAY_OF_MONTH, 1);
      }
      boolean hasHalves = fields.contains("HH") || fields.contains("HH12");
      out.parseDefaulting(hasHalves ? ChronoField.AMPM_OF_DAY : ChronoField.HOUR_OF_DAY, 0);
    }
    return out.toFormatter(Locale.ROOT).withResolverStyle(ResolverStyle.STRICT);
  }

  private static void append(DateTimeFormatterBuilder out, String field, boolean padded) {
    String name = field.toUpperCase(Locale.ROOT);
    Digits digits = NUMBERS.get(name);
    if (digits != null) {
      if (padded) {
        out.appendValue(digits.field(), digits.width());
      } else {
        out.appendValue(digits.field(), 1, digits.width(), SignStyle.NORMAL);
      }
      return;
    }
    switch (name) {
      case "YY" -> out.appendValueReduced(ChronoField.YEAR, 2, 2, 1970);
      case "MS", "US" -> {
        int width = name.equals("MS") ? 3 : 6;
        out.appendFraction(ChronoField.NANO_OF_SECOND, padded ? width : 1, width, false);
      }
      case "AM", "PM" ->
          out.appendText(
              ChronoField.AMPM_OF_DAY, Map.of(0L, cased("AM", field), 1L, cased("PM", field)));
      case "MONTH", "MON" ->
          out.appendText(
              ChronoField.MONTH_OF_YEAR, names(Month.values(), field, name.equals("MON"), padded));
      case "DAY", "DY" ->
          out.appendText(
              ChronoField.DAY_OF_WEEK, names(DayOfWeek.values(), field, name.equals("DY"), padded));
      default -> throw unsupported(field);
    }
  }

  private static Map<Long, String> names(
      Enum<?>[] all, String field, boolean abbreviated, boolean padded) {
    Map<Long, String> names = new HashMap<>();
    for (int i = 0; i < all.length; i++) {
      String name = cased(all[i].name(), field);
      names.put(
          i + 1L,
          abbreviated
              ? name.substring(0, 3)
              : padded ? StringUtils.rightPad(name, NAME_WIDTH) : name);
    }
    return names;
  }

  /** A word has the case of the field that asks for it. */
  private static String cased(String upperCase, String field) {
    String lowerCase = upperCase.toLowerCase(Locale.ROOT);
    if (Character.isLowerCase(field.charAt(0))) {
      return lowerCase;
    }
    return Character.isLowerCase(field.charAt(1)) ? StringUtils.capitalize(lowerCase) : upperCase;
  }

  private static ViewFailure unsupported(String rest) {
    return new ViewFailure(
        "The pattern has no known field at '"
            + StringUtils.abbreviate(rest, 20)
            + "'. Put plain letters in double quotes.");
  }
}
