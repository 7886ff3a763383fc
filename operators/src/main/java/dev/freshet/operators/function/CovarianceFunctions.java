package dev.freshet.operators.function;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * Covariance, correlation and the line of least squares, of {@code (y, x)}. The stored form is the
 * count and the exact sums of x, y, x², y² and xy, so only the result is rounded.
 */
@Internal
public enum CovarianceFunctions implements TotalFunction {
  COVAR_POP,
  COVAR_SAMP,
  CORR,
  REGR_SLOPE,
  REGR_INTERCEPT;

  private static final MathContext DIGITS = MathContext.DECIMAL128;

  @Override
  public List<String> names() {
    return Signatures.hidden(this);
  }

  @Override
  public Optional<TypeInference> signature() {
    return Signatures.of(Signatures.DOUBLE, Signatures.DOUBLE);
  }

  @Override
  public Accumulator accumulator(List<LogicalType> arguments, LogicalType result) {
    return new Accumulator() {
      private final ExactSum x = new ExactSum();
      private final ExactSum y = new ExactSum();
      private final ExactSum xx = new ExactSum();
      private final ExactSum yy = new ExactSum();
      private final ExactSum xy = new ExactSum();
      private final List<ExactSum> sums = List.of(x, y, xx, yy, xy);
      private long count;

      @Override
      public void add(Object[] values, long weight) {
        double first = (double) values[0];
        double second = (double) values[1];
        count += weight;
        y.addDouble(first, weight);
        x.addDouble(second, weight);
        yy.addSquare(first, weight);
        xx.addSquare(second, weight);
        xy.addProduct(first, second, weight);
      }

      @Override
      public void merge(ByteSource written, long weight) {
        count += written.getVarint() * weight;
        sums.forEach(sum -> sum.add(ExactSum.read(written), weight));
      }

      @Override
      public void write(ByteSink out) {
        out.putVarint(count);
        sums.forEach(sum -> sum.write(out));
      }

      @Override
      public @Nullable Object result() {
        if (count < (CovarianceFunctions.this == COVAR_SAMP ? 2 : 1)) {
          return null;
        } else if (!x.isFinite() || !y.isFinite()) {
          return Double.NaN;
        }
        BigDecimal rows = BigDecimal.valueOf(count);
        BigDecimal both = centred(xy, x, y);
        BigDecimal ofX = centred(xx, x, x);
        return switch (CovarianceFunctions.this) {
          case COVAR_POP -> quotient(both, rows.pow(2));
          case COVAR_SAMP -> quotient(both, rows.pow(2).subtract(rows));
          case CORR -> quotient(both, ofX.multiply(centred(yy, y, y)).abs().sqrt(DIGITS));
          case REGR_SLOPE -> quotient(both, ofX);
          case REGR_INTERCEPT ->
              quotient(
                  y.exact(0).multiply(ofX).subtract(x.exact(0).multiply(both)), rows.multiply(ofX));
        };
      }

      /** The sum of the products of the distances from the means, times the count. */
      private BigDecimal centred(ExactSum products, ExactSum first, ExactSum second) {
        return products
            .exact(0)
            .multiply(BigDecimal.valueOf(count))
            .subtract(first.exact(0).multiply(second.exact(0)));
      }

      @Override
      public long bytes() {
        return 1000;
      }
    };
  }

  private static @Nullable Double quotient(BigDecimal dividend, BigDecimal divisor) {
    return divisor.signum() == 0 ? null : dividend.divide(divisor, DIGITS).doubleValue();
  }
}
