package dev.freshet.operators.function;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.flink.table.data.DecimalData;

/**
 * A sum without rounding, so that taking a value out leaves no trace of it. The value is {@code
 * (small + large) * 2^exponent + high + low}, beside counts of the values that are not finite.
 */
final class ExactSum {
  private long small;
  private BigInteger large = BigInteger.ZERO;
  private int exponent;

  /**
   * Recent doubles, while two doubles can hold their sum exactly. This spares a BigInteger each.
   */
  private double high;

  private double low;
  private long nans;
  private long positiveInfinities;
  private long negativeInfinities;

  /** What rounding took from {@code sum = a + b}, by Knuth's two-sum. NaN unless all are finite. */
  static double lost(double a, double b, double sum) {
    double share = sum - a;
    return (a - (sum - share)) + (b - share);
  }

  void addLong(long value, long weight) {
    long product = value * weight;
    long sum = small + product;
    if (Math.multiplyHigh(value, weight) == product >> 63
        && ((small ^ sum) & (product ^ sum)) >= 0) {
      small = sum;
    } else {
      addBig(BigInteger.valueOf(value), weight);
    }
  }

  /** Generated code may give a decimal another scale than its declared type has. */
  void addDecimal(DecimalData value, int scale, long weight) {
    if (value.isCompact() && value.scale() == scale) {
      addLong(value.toUnscaledLong(), weight);
    } else {
      addBig(value.toBigDecimal().setScale(scale, RoundingMode.HALF_UP).unscaledValue(), weight);
    }
  }

  /** Takes a decimal by its digits, so that the sum has twice its scale. */
  void addSquare(BigInteger value, long weight) {
    addBig(value.multiply(value), weight);
  }

  /** Leaves out a value that is not finite. */
  void addSquare(double value, long weight) {
    addProduct(value, value, weight);
  }

  /** Leaves out a product whose factors are not both finite. */
  void addProduct(double a, double b, long weight) {
    if (Double.isFinite(a) && Double.isFinite(b) && a != 0 && b != 0) {
      addScaled(digits(a).multiply(digits(b)), lastBit(a) + lastBit(b), weight);
    }
  }

  private static BigInteger digits(double value) {
    return BigInteger.valueOf((long) Math.scalb(value, -lastBit(value)));
  }

  /** The power of two of a finite number's lowest bit that is set. */
  private static int lastBit(double value) {
    int scale = Math.max(Math.getExponent(value), Double.MIN_EXPONENT) - 52;
    return scale + Long.numberOfTrailingZeros((long) Math.scalb(value, -scale));
  }

  private void addBig(BigInteger value, long weight) {
    large = large.add(value.multiply(BigInteger.valueOf(weight)));
  }

  void addDouble(double value, long weight) {
    if (weight == 1 || weight == -1) {
      double newHigh = high + value * (double) weight;
      double lost = lost(high, value * (double) weight, newHigh);
      double newLow = low + lost;
      if (lost(low, lost, newLow) == 0) {
        high = newHigh;
        low = newLow;
        return;
      }
      settle();
    }
    addSlowly(value, weight);
  }

  private void settle() {
    addSlowly(high, 1);
    addSlowly(low, 1);
    high = 0;
    low = 0;
  }

  private void addSlowly(double value, long weight) {
    if (Double.isNaN(value)) {
      nans += weight;
    } else if (value == Double.POSITIVE_INFINITY) {
      positiveInfinities += weight;
    } else if (value == Double.NEGATIVE_INFINITY) {
      negativeInfinities += weight;
    } else if (value != 0) {
      int scale = lastBit(value);
      addScaled(BigInteger.valueOf((long) Math.scalb(value, -scale)), scale, weight);
    }
  }

  void add(ExactSum other, long weight) {
    addSlowly(other.high, weight);
    addSlowly(other.low, weight);
    nans += other.nans * weight;
    positiveInfinities += other.positiveInfinities * weight;
    negativeInfinities += other.negativeInfinities * weight;
    if (other.exponent == exponent && other.large.signum() == 0) {
      addLong(other.small, weight);
    } else {
      addScaled(other.integer(), other.exponent, weight);
    }
  }

  private void addScaled(BigInteger value, int scale, long weight) {
    if (scale < exponent) {
      large = integer().shiftLeft(exponent - scale);
      small = 0;
      exponent = scale;
    }
    addBig(value.shiftLeft(scale - exponent), weight);
  }

  /** The sum of the integers, divided exactly, and only then wrapped around as Java's are. */
  long wrappedQuotient(long divisor) {
    return large.signum() == 0
        ? small / divisor
        : integer().divide(BigInteger.valueOf(divisor)).longValue();
  }

  private BigInteger integer() {
    return large.add(BigInteger.valueOf(small));
  }

  BigDecimal decimal(int scale) {
    return large.signum() == 0
        ? BigDecimal.valueOf(small, scale)
        : new BigDecimal(integer(), scale);
  }

  boolean isFinite() {
    return (nans | positiveInfinities | negativeInfinities) == 0;
  }

  /** The sum of the finite values, of any type. */
  BigDecimal exact(int scale) {
    settle();
    return decimal(scale).multiply(BigDecimal.valueOf(5, 1).pow(-exponent));
  }

  /** The double nearest to the sum of the doubles. */
  double rounded() {
    if (nans > 0 || (positiveInfinities > 0 && negativeInfinities > 0)) {
      return Double.NaN;
    }
    if (positiveInfinities > 0 || negativeInfinities > 0) {
      return positiveInfinities > 0 ? Double.POSITIVE_INFINITY : Double.NEGATIVE_INFINITY;
    }
    if (small == 0 && large.signum() == 0) {
      return high + low;
    }
    settle();
    BigInteger sum = integer();
    BigInteger magnitude = sum.abs();
    int excess = Math.max(0, magnitude.bitLength() - 62);
    // The lowest bit stands for all that were shifted out, so that the cast rounds once and
    // rightly.
    long sticky = excess > 0 && magnitude.getLowestSetBit() < excess ? 1 : 0;
    long top = magnitude.shiftRight(excess).longValue() | sticky;
    return sum.signum() * Math.scalb((double) top, exponent + excess);
  }

  void write(ByteSink out) {
    settle();
    boolean plain =
        large.signum() == 0
            && exponent == 0
            && (nans | positiveInfinities | negativeInfinities) == 0;
    out.putVarint(small).put(plain ? 0 : 1);
    if (!plain) {
      out.putSized(large.toByteArray())
          .putVarint(exponent)
          .putVarint(nans)
          .putVarint(positiveInfinities)
          .putVarint(negativeInfinities);
    }
  }

  static ExactSum read(ByteSource in) {
    ExactSum sum = new ExactSum();
    sum.small = in.getVarint();
    if (in.get() == 1) {
      sum.large = new BigInteger(in.getSized());
      sum.exponent = (int) in.getVarint();
      sum.nans = in.getVarint();
      sum.positiveInfinities = in.getVarint();
      sum.negativeInfinities = in.getVarint();
    }
    return sum;
  }
}
