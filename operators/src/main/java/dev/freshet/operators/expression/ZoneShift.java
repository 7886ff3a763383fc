package dev.freshet.operators.expression;

import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Vector;
import java.time.Instant;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.guava33.com.google.common.base.Suppliers;
import org.jspecify.annotations.Nullable;

/**
 * Turns a time on a zone's clock into an instant, or back. Where a batch's values all have one
 * offset, that is an addition.
 *
 * @param otherwise the same cast, for any other batch
 */
@Internal
public record ZoneShift(Expression operand, ZoneId zone, boolean toInstant, Expression otherwise)
    implements Expression {
  private static final long MICROS = 1_000_000;

  /** More than any offset, so that a clock's time can be taken for an instant in a search. */
  private static final long MARGIN_SECONDS = 86_400;

  @Override
  public Kernel open(GeneratedFunctions functions) {
    Kernel kernel = operand.open(functions);
    // Opening it compiles code, which most runs never need.
    Supplier<Kernel> general = Suppliers.memoize(() -> otherwise.open(functions));
    ZoneRules rules = zone.getRules();
    return rows -> {
      Vector shifted =
          kernel.evaluate(rows) instanceof LongVector times ? shifted(times, rules) : null;
      return shifted != null ? shifted : general.get().evaluate(rows);
    };
  }

  private @Nullable Vector shifted(LongVector times, ZoneRules rules) {
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    for (int row = 0; row < times.size; row++) {
      if (!times.isNull(row)) {
        least = Math.min(least, times.values[row]);
        greatest = Math.max(greatest, times.values[row]);
      }
    }
    if (least > greatest) {
      return times;
    }
    Instant first = Instant.ofEpochSecond(least / MICROS - MARGIN_SECONDS);
    ZoneOffsetTransition next = rules.nextTransition(first);
    if (least < Long.MIN_VALUE / 2
        || greatest > Long.MAX_VALUE / 2
        || (next != null && next.toEpochSecond() <= greatest / MICROS + MARGIN_SECONDS)) {
      return null;
    }
    long shift = rules.getOffset(first).getTotalSeconds() * (toInstant ? -MICROS : MICROS);
    long[] values = new long[times.size];
    for (int row = 0; row < values.length; row++) {
      values[row] = times.values[row] + shift;
    }
    return new LongVector(values, times.size, times.nulls);
  }
}
