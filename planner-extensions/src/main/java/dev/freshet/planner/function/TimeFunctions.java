package dev.freshet.planner.function;

import static org.apache.flink.table.api.DataTypes.ARRAY;
import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.DATE;
import static org.apache.flink.table.api.DataTypes.DECIMAL;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.STRING;
import static org.apache.flink.table.api.DataTypes.TIMESTAMP;
import static org.apache.flink.table.api.DataTypes.TIMESTAMP_LTZ;

import dev.freshet.operators.expression.ViewFailure;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/** Functions on dates and times, with PostgreSQL's meaning. None reads the session's zone. */
@Internal
public final class TimeFunctions {
  static final List<Scalar> ALL =
      List.of(
          new Scalar(
              "$FROM_ZONE",
              List.of(TIMESTAMP(6), STRING()),
              TIMESTAMP_LTZ(6),
              v ->
                  ((LocalDateTime) v[0])
                      .atZone(zone((String) v[1]))
                      .withLaterOffsetAtOverlap()
                      .toInstant()),
          new Scalar(
              "$TO_ZONE",
              List.of(TIMESTAMP_LTZ(6), STRING()),
              TIMESTAMP(6),
              v -> LocalDateTime.ofInstant((Instant) v[0], zone((String) v[1]))),
          new Scalar(
              "$EPOCH", List.of(TIMESTAMP(6)), DECIMAL(20, 6), v -> seconds((LocalDateTime) v[0])),
          new Scalar(
              "$FROM_EPOCH",
              List.of(DECIMAL(20, 6)),
              TIMESTAMP_LTZ(6),
              v -> Instant.EPOCH.plus(micros(v[0]), ChronoUnit.MICROS)),
          new Scalar(
              "$TIME_BIN",
              List.of(DECIMAL(20, 6), DECIMAL(20, 6), DECIMAL(20, 6)),
              TIMESTAMP_LTZ(6),
              v -> bin(micros(v[0]), micros(v[1]), micros(v[2]))),
          new Scalar(
              "$MAKE_TIMESTAMP",
              List.of(INT(), INT(), INT(), INT(), INT(), DECIMAL(8, 6)),
              TIMESTAMP(6),
              v ->
                  LocalDateTime.of(
                          (int) v[0],
                          (int) v[1],
                          (int) v[2],
                          (int) v[3],
                          (int) v[4],
                          ((BigDecimal) v[5]).intValue())
                      .with(ChronoField.MICRO_OF_SECOND, micros(v[5]) % 1_000_000)),
          new Scalar(
              "$TIME_TEXT", List.of(TIMESTAMP(6)), STRING(), v -> text((LocalDateTime) v[0])),
          new Scalar(
              "$ZONED_TEXT",
              List.of(TIMESTAMP(6), TIMESTAMP_LTZ(6)),
              STRING(),
              v -> text((LocalDateTime) v[0], (Instant) v[1])),
          new Scalar(
              "$MAKE_DATE",
              List.of(INT(), INT(), INT()),
              DATE(),
              v -> LocalDate.of((int) v[0], (int) v[1], (int) v[2])),
          new Scalar(
              "$AGE",
              List.of(STRING(), TIMESTAMP(6), TIMESTAMP(6)),
              BIGINT(),
              v -> age((String) v[0], (LocalDateTime) v[1], (LocalDateTime) v[2])),
          new Scalar(
              "$TO_CHAR",
              List.of(TIMESTAMP(6), STRING()),
              STRING(),
              v -> TimePattern.format((LocalDateTime) v[0], (String) v[1])),
          new Scalar(
              "$PARSE_TIME",
              List.of(STRING(), STRING()),
              TIMESTAMP(6),
              v -> LocalDateTime.parse(((String) v[0]).strip(), TimePattern.parser((String) v[1]))),
          new Scalar(
              "$TIME_SERIES",
              List.of(TIMESTAMP(6), TIMESTAMP(6), BIGINT(), BIGINT()),
              ARRAY(TIMESTAMP(6)),
              v -> series((LocalDateTime) v[0], (LocalDateTime) v[1], (long) v[2], (long) v[3])));

  /**
   * No offsets, since PostgreSQL takes '+02' for a zone west of Greenwich and others for one east.
   */
  private static final Map<String, String> ZONES =
      ZoneId.getAvailableZoneIds().stream()
          .collect(Collectors.toUnmodifiableMap(id -> id.toLowerCase(Locale.ROOT), id -> id));

  private TimeFunctions() {}

  public static ZoneId zone(String name) {
    String id = ZONES.get(name.toLowerCase(Locale.ROOT));
    if (id == null) {
      throw new ViewFailure("There is no time zone '" + name + "'.");
    }
    return ZoneId.of(id);
  }

  private static long micros(Object seconds) {
    return ((BigDecimal) seconds).movePointRight(6).longValueExact();
  }

  /** A month that is broken into days has as many as the month of the earlier time. */
  private static long age(String field, LocalDateTime later, LocalDateTime earlier) {
    if (later.isBefore(earlier)) {
      return -age(field, earlier, later);
    }
    long months = ChronoUnit.MONTHS.between(YearMonth.from(earlier), YearMonth.from(later));
    int days =
        later.getDayOfMonth()
            - earlier.getDayOfMonth()
            - (later.toLocalTime().isBefore(earlier.toLocalTime()) ? 1 : 0);
    if (days < 0) {
      days += earlier.toLocalDate().lengthOfMonth();
      months--;
    }
    return field.equals("YEAR") ? months / 12 : field.equals("MONTH") ? months % 12 : days;
  }

  private static Instant bin(long stride, long time, long origin) {
    if (stride <= 0) {
      throw new ViewFailure("The interval of DATE_BIN must be positive.");
    }
    return Instant.EPOCH.plus(time - Math.floorMod(time - origin, stride), ChronoUnit.MICROS);
  }

  /** As Flink reads it too. */
  public static String text(LocalDateTime time) {
    return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time).replace('T', ' ');
  }

  private static String text(LocalDateTime local, Instant time) {
    ZoneOffset offset =
        ZoneOffset.ofTotalSeconds(
            Math.toIntExact(local.toEpochSecond(ZoneOffset.UTC) - time.getEpochSecond()));
    return text(local) + offset.getId().replace("Z", "+00").replaceFirst(":00$", "");
  }

  private static BigDecimal seconds(LocalDateTime time) {
    return BigDecimal.valueOf(time.toEpochSecond(ZoneOffset.UTC))
        .add(BigDecimal.valueOf(time.get(ChronoField.MICRO_OF_SECOND), 6));
  }

  /** The step is in months or in milliseconds, and is added to the value before. */
  private static LocalDateTime[] series(
      LocalDateTime first, LocalDateTime last, long months, long millis) {
    NumberFunctions.requireStep(months + millis);
    List<LocalDateTime> all = new ArrayList<>();
    for (LocalDateTime next = first;
        months + millis > 0 ? !next.isAfter(last) : !next.isBefore(last);
        next = next.plusMonths(months).plus(millis, ChronoUnit.MILLIS)) {
      all.add(next);
      NumberFunctions.requireShort(all.size());
    }
    return all.toArray(LocalDateTime[]::new);
  }
}
