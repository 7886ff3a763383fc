package dev.freshet.planner.dialect;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.calcite.util.Util;

/** A unit of time, by the names that intervals and date functions give it. */
enum Unit {
  YEAR(12, 0, "y|yy|yyyy|yr"),
  QUARTER(3, 0, "q|qtr"),
  MONTH(1, 0, "mon|mm"),
  WEEK(0, 604_800_000, "w|wk"),
  DAY(0, 86_400_000, "d|dd"),
  HOUR(0, 3_600_000, "h|hh|hr"),
  MINUTE(0, 60_000, "m|mi|min"),
  SECOND(0, 1000, "s|sec"),
  MILLISECOND(0, 1, "ms|msec");

  /** Its length is one of these two, and the other is zero. */
  final int months;

  final long millis;
  private final String abbreviations;

  Unit(int months, long millis, String abbreviations) {
    this.months = months;
    this.millis = millis;
    this.abbreviations = abbreviations;
  }

  static Optional<Unit> named(String name) {
    List<Unit> all =
        Stream.of(values())
            .filter(unit -> name.matches("(?i)(" + unit + "|" + unit.abbreviations + ")s?"))
            .toList();
    // "ms" is no plural of "m".
    return all.isEmpty() ? Optional.empty() : Optional.of(Util.last(all));
  }
}
