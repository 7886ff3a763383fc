package dev.freshet.operators.window;

import dev.freshet.operators.stage.RowCount;
import java.math.BigDecimal;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells when a stretch of a partition is as long as any function looks ahead or back. */
final class Reach {
  private final WindowOperator.Spec spec;

  /** For each call, how many more rows that it counts the stretch needs. */
  private final long[] lacking;

  /** How far apart in the ordering column the stretch's ends must be. */
  private final BigDecimal distance;

  private @Nullable BigDecimal least;
  private @Nullable BigDecimal greatest;

  Reach(WindowOperator.Spec spec) {
    this.spec = spec;
    Frame frame = spec.frame();
    BigDecimal offset =
        Stream.of(frame.lower(), frame.upper())
            .filter(Objects::nonNull)
            .map(BigDecimal::abs)
            .reduce(BigDecimal.ZERO, BigDecimal::max);
    distance = frame.inRows() ? BigDecimal.ZERO : offset;
    lacking =
        spec.calls().stream()
            .mapToLong(
                call ->
                    call instanceof WindowCall.Shift shift
                        ? Math.abs(shift.offset())
                        : frame.inRows() ? offset.longValue() : 0)
            .toArray();
  }

  /** The stretch's rows may come in any order. */
  void add(RowCount row) {
    for (int i = 0; i < lacking.length; i++) {
      boolean isSkipped =
          spec.calls().get(i) instanceof WindowCall.Shift shift
              && shift.skipsNulls()
              && row.row().isNullAt(shift.column());
      lacking[i] -= isSkipped ? 0 : row.after();
    }
    BigDecimal place = distance.signum() == 0 ? null : spec.coordinate(row.row());
    if (place != null) {
      least = least == null ? place : least.min(place);
      greatest = greatest == null ? place : greatest.max(place);
    }
  }

  boolean isCovered() {
    for (long rows : lacking) {
      if (rows > 0) {
        return false;
      }
    }
    return distance.signum() == 0
        || (least != null && greatest != null && greatest.subtract(least).compareTo(distance) > 0);
  }
}
