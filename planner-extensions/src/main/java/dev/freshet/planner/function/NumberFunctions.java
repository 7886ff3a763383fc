package dev.freshet.planner.function;

import static org.apache.flink.table.api.DataTypes.ARRAY;
import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.DOUBLE;

import dev.freshet.operators.expression.ViewFailure;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.LongStream;

/** Functions on numbers, with PostgreSQL's meaning. */
final class NumberFunctions {
  static final List<Scalar> ALL =
      List.of(
          new Scalar("$CBRT", List.of(DOUBLE()), DOUBLE(), v -> Math.cbrt((double) v[0])),
          new Scalar("$RINT", List.of(DOUBLE()), DOUBLE(), v -> Math.rint((double) v[0])),
          new Scalar(
              "$GCD", List.of(BIGINT(), BIGINT()), BIGINT(), v -> gcd((long) v[0], (long) v[1])),
          new Scalar(
              "$LCM", List.of(BIGINT(), BIGINT()), BIGINT(), v -> lcm((long) v[0], (long) v[1])),
          new Scalar(
              "$SERIES",
              List.of(BIGINT(), BIGINT(), BIGINT()),
              ARRAY(BIGINT()),
              v -> series((long) v[0], (long) v[1], (long) v[2])));

  /** A series is one array in memory. */
  private static final int LONGEST_SERIES = 1_000_000;

  private NumberFunctions() {}

  private static long gcd(long a, long b) {
    return BigInteger.valueOf(a).gcd(BigInteger.valueOf(b)).longValueExact();
  }

  private static long lcm(long a, long b) {
    return a == 0 ? 0 : Math.absExact(Math.multiplyExact(a / gcd(a, b), b));
  }

  private static Long[] series(long first, long last, long step) {
    requireStep(step);
    long count =
        Long.compare(last, first) * Long.signum(step) < 0
            ? 0
            : Math.subtractExact(last, first) / step + 1;
    requireShort(count);
    return LongStream.range(0, count).mapToObj(i -> first + i * step).toArray(Long[]::new);
  }

  static void requireStep(long step) {
    if (step == 0) {
      throw new ViewFailure("The step of GENERATE_SERIES is zero.");
    }
  }

  static void requireShort(long count) {
    if (count < 0 || count > LONGEST_SERIES) {
      throw new ViewFailure(
          "GENERATE_SERIES gives at most " + LONGEST_SERIES + " values. Join two shorter ones.");
    }
  }
}
