package dev.freshet.connectors.diff;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.driver.LocalDriver;
import dev.freshet.operators.expression.Condition;
import dev.freshet.operators.expression.GeneratedFunctions;
import dev.freshet.operators.expression.ViewFailure;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.HashMap;
import java.util.Optional;
import java.util.function.LongPredicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A comparison of a column with the time, which is false for the column's small values and true for
 * its large ones. Where it turns is found by bisection with the query's own expression, so no
 * second account of casts, zones and intervals can differ from it.
 *
 * @param test takes the column, and then the time
 * @param zone one whose clocks the test converts the column to or from. When they are set back or
 *     forward, it can turn more than once.
 */
@Internal
public record TimeBound(
    String label, Types.NestedField column, Condition test, Role role, @Nullable ZoneId zone)
    implements Serializable {
  private static final long DAY_MICROS = 86_400_000_000L;
  private static final long FIRST_DAY = LocalDate.of(1600, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9000, 1, 1).toEpochDay();

  /** What the comparison says of the rows that pass the whole filter. */
  public enum Role {
    /** It is true for each. */
    LOWER,
    /** It is false for each. */
    UPPER,
    NONE
  }

  public static boolean takes(Type type) {
    return switch (type.typeId()) {
      case INTEGER, LONG, DATE, TIMESTAMP -> true;
      default -> false;
    };
  }

  /**
   * The values among which it turns at that time: it is false before them, and true after. Empty if
   * that is not known, as when the other side is null.
   */
  Optional<Span> turn(long millis) {
    long unit = column.type().typeId() == Type.TypeID.TIMESTAMP ? DAY_MICROS : 1;
    long low = FIRST_DAY * unit;
    long high = LAST_DAY * unit;
    if (column.type().typeId() == Type.TypeID.INTEGER) {
      low = Integer.MIN_VALUE;
      high = Integer.MAX_VALUE;
    } else if (column.type().typeId() == Type.TypeID.LONG) {
      low = Long.MIN_VALUE / 4;
      high = Long.MAX_VALUE / 4;
    }
    try {
      LongPredicate holds = at(millis);
      if (holds.test(low) || !holds.test(high)) {
        return Optional.empty();
      }
      while (high - low > 1) {
        long middle = low + (high - low) / 2;
        boolean isTrue = holds.test(middle);
        low = isTrue ? low : middle;
        high = isTrue ? middle : high;
      }
    } catch (ViewFailure outOfRange) {
      return Optional.empty();
    }
    long slack = unit == DAY_MICROS ? longestShiftNear(high) : zone == null ? 0 : 1;
    return Optional.of(new Span(column.fieldId(), high - slack, high - 1 + slack));
  }

  private LongPredicate at(long millis) {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    RowFilter filter =
        test.open(
            new GeneratedFunctions(
                LocalDriver.contextOf(loader, new ExecutionConfig(), new HashMap<>())));
    LongVector time = LongVector.repeat(1000 * millis, 1);
    return value -> filter.apply(new Batch(1, LongVector.repeat(value, 1), time)).size == 1;
  }

  /** In microseconds. The test may move the column by an interval before it converts it. */
  private long longestShiftNear(long micros) {
    Instant middle = Instant.ofEpochSecond(micros / 1_000_000);
    Duration around = Duration.ofDays(400);
    long seconds = 0;
    ZoneOffsetTransition shift =
        zone == null ? null : zone.getRules().nextTransition(middle.minus(around));
    while (zone != null && shift != null && shift.getInstant().isBefore(middle.plus(around))) {
      seconds = Math.max(seconds, shift.getDuration().abs().toSeconds());
      shift = zone.getRules().nextTransition(shift.getInstant());
    }
    return seconds * 1_000_000;
  }
}
