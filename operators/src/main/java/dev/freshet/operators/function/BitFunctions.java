package dev.freshet.operators.function;

import dev.freshet.operators.function.AggregateFunction.Merging;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

/**
 * {@code BIT_AND}, {@code BIT_OR} and {@code BIT_XOR} of integers. The stored form counts the rows,
 * then for each of 64 bits the rows that have it set.
 */
@Internal
public enum BitFunctions implements TotalFunction {
  BIT_AND,
  BIT_OR,
  BIT_XOR;

  @Override
  public List<String> names() {
    return Signatures.hidden(this);
  }

  @Override
  public Optional<TypeInference> signature() {
    return Signatures.of(InputTypeStrategies.logical(LogicalTypeFamily.INTEGER_NUMERIC));
  }

  @Override
  public Merging merging() {
    // Repeating is for functions to which a second copy of a row makes no difference.
    return this == BIT_XOR ? Merging.NONE : Merging.REPEAT;
  }

  @Override
  public Accumulator accumulator(List<LogicalType> arguments, LogicalType result) {
    return new Accumulator() {
      private final long[] ones = new long[Long.SIZE];
      private long rows;

      @Override
      public void add(Object[] values, long weight) {
        rows += weight;
        for (long bits = ((Number) values[0]).longValue(); bits != 0; bits &= bits - 1) {
          ones[Long.numberOfTrailingZeros(bits)] += weight;
        }
      }

      @Override
      public void merge(ByteSource written, long weight) {
        rows += written.getVarint() * weight;
        for (int bit = 0; bit < ones.length; bit++) {
          ones[bit] += written.getVarint() * weight;
        }
      }

      @Override
      public void write(ByteSink out) {
        out.putVarint(rows);
        Arrays.stream(ones).forEach(out::putVarint);
      }

      @Override
      public @Nullable Object result() {
        long bits = 0;
        for (int bit = 0; bit < ones.length; bit++) {
          bits |= isSet(ones[bit], rows) ? 1L << bit : 0;
        }
        return rows == 0 ? null : as(result, bits);
      }

      @Override
      public long bytes() {
        return 600;
      }
    };
  }

  private boolean isSet(long ones, long rows) {
    return switch (this) {
      case BIT_AND -> ones == rows;
      case BIT_OR -> ones != 0;
      case BIT_XOR -> ones % 2 != 0;
    };
  }

  private static Object as(LogicalType type, long bits) {
    return switch (type.getTypeRoot()) {
      case TINYINT -> (Object) (byte) bits;
      case SMALLINT -> (Object) (short) bits;
      case INTEGER -> (Object) (int) bits;
      default -> (Object) bits;
    };
  }
}
