package dev.freshet.planner.refresh;

import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Optional;

/** A unit of time to which values are rounded down, finest first. */
enum Grain {
  HOUR(ChronoUnit.HOURS),
  DAY(ChronoUnit.DAYS),
  MONTH(ChronoUnit.MONTHS),
  YEAR(ChronoUnit.YEARS);

  static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);

  private final ChronoUnit unit;

  Grain(ChronoUnit unit) {
    this.unit = unit;
  }

  /** From the name of an Iceberg transform or of a SQL time unit. */
  static Optional<Grain> named(Object name) {
    return Arrays.stream(values())
        .filter(grain -> grain.name().equalsIgnoreCase(name.toString()))
        .findAny();
  }

  Grain orCoarser(Grain other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** The start of the period that Iceberg's transform numbers so. */
  LocalDateTime start(long ordinal) {
    return EPOCH.plus(ordinal, unit);
  }

  LocalDateTime floor(LocalDateTime time) {
    return switch (this) {
      case HOUR, DAY -> time.truncatedTo(unit);
      case MONTH -> time.truncatedTo(ChronoUnit.DAYS).withDayOfMonth(1);
      case YEAR -> time.truncatedTo(ChronoUnit.DAYS).withDayOfYear(1);
    };
  }

  LocalDateTime next(LocalDateTime start) {
    return start.plus(1, unit);
  }

  LocalDateTime ceiling(LocalDateTime time) {
    return floor(time).equals(time) ? time : next(floor(time));
  }
}
