package dev.freshet.operators.expression;

import dev.freshet.operators.batch.LongVector;
import org.apache.flink.annotation.Internal;

/**
 * An expression on one column that mostly has the same value in all of a batch's rows, as the time
 * has. It is then computed for the first row alone.
 */
@Internal
public record OncePerBatch(int column, Expression value) implements Expression {
  @Override
  public Kernel open(GeneratedFunctions functions) {
    Kernel kernel = value.open(functions);
    return rows ->
        rows.size > 1 && rows.column(column) instanceof LongVector longs && isConstant(longs)
            ? kernel.evaluate(rows.slice(0, 1)).take(new int[rows.size], rows.size)
            : kernel.evaluate(rows);
  }

  private static boolean isConstant(LongVector longs) {
    long differences = 0;
    for (int row = 1; row < longs.size; row++) {
      differences |= longs.values[row] ^ longs.values[0];
    }
    return differences == 0 && longs.nulls == null;
  }
}
