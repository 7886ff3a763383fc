package dev.freshet.planner.function;

import static org.apache.flink.table.api.DataTypes.ARRAY;
import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.DOUBLE;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.STRING;

import dev.freshet.operators.expression.ViewFailure;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** Functions on numbers, with PostgreSQL's meaning. */
final class NumberFunctions {
  static final List<Scalar> ALL =
      List.of(
          new Scalar("$CBRT", List.of(DOUBLE()), DOUBLE(), v -> Math.cbrt((double) v[0])),
          new Scalar("$RINT", List.of(DOUBLE()), DOUBLE(), v -> Math.rint((double) v[0])),
          new Scalar(
              "$FLOAT_TEXT",
              List.of(STRING(), INT()),
              STRING(),
              v -> text((String) v[0], (int) v[1])),
          new Scalar(
              "$WIDTH_BUCKET",
              List.of(STRING(), STRING(), STRING(), INT()),
              INT(),
              v -> bucket(finite(v[0]), finite(v[1]), finite(v[2]), (int) v[3])),
          new Scalar(
              "$GCD", List.of(BIGINT(), BIGINT()), BIGINT(), v -> gcd((long) v[0], (long) v[1])),
          new Scalar(
              "$LCM", List.of(BIGINT(), BIGINT()), BIGINT(), v -> lcm((long) v[0], (long) v[1])),
          new Scalar(
              "$BITS",
              List.of(STRING(), BIGINT(), BIGINT()),
              BIGINT(),
              v -> bits((String) v[0], (long) v[1], (long) v[2])),
          new Scalar(
              "$NUMBER_TO_CHAR",
              List.of(STRING(), STRING()),
              STRING(),
              v -> NumberPattern.format(new BigDecimal((String) v[0]), (String) v[1])),
          new Scalar(
              "$SERIES",
              List.of(BIGINT(), BIGINT(), BIGINT()),
              ARRAY(BIGINT()),
              v -> series((long) v[0], (long) v[1], (long) v[2])));

  /** A series is one array in memory. */
  private static final int LONGEST_SERIES = 1_000_000;

  private NumberFunctions() {}

  /** Respells Java's text of a float. It has an exponent if it is tiny, or has so many digits. */
  private static String text(String java, int digits) {
    if (java.matches("NaN|-?Infinity|-?0\\.0")) {
      return java.replace(".0", "");
    }
    BigDecimal value = new BigDecimal(java).stripTrailingZeros();
    int exponent = value.precision() - value.scale() - 1;
    return exponent >= -4 && exponent < digits
        ? value.toPlainString()
        : String.format(
            Locale.ROOT,
            "%se%+03d",
            value.movePointLeft(exponent).stripTrailingZeros().toPlainString(),
            exponent);
  }

  /** A number's text serves every numeric type, and loses no digit. */
  private static BigDecimal finite(Object text) {
    try {
      return new BigDecimal((String) text);
    } catch (NumberFormatException e) {
      throw new ViewFailure("WIDTH_BUCKET takes finite numbers, and not " + text + ".");
    }
  }

  private static int bucket(BigDecimal value, BigDecimal first, BigDecimal last, int count) {
    if (count <= 0 || first.compareTo(last) == 0) {
      throw new ViewFailure("WIDTH_BUCKET needs two different bounds and a positive count.");
    }
    BigDecimal buckets = BigDecimal.valueOf(count);
    return value
        .subtract(first)
        .multiply(buckets)
        .divide(last.subtract(first), 0, RoundingMode.FLOOR)
        .max(BigDecimal.ONE.negate())
        .min(buckets)
        .add(BigDecimal.ONE)
        .intValueExact();
  }

  private static long bits(String operation, long a, long b) {
    return switch (operation) {
      case "AND" -> a & b;
      case "OR" -> a | b;
      case "XOR" -> a ^ b;
      case "LEFT" -> a << b;
      default -> a >> b;
    };
  }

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
