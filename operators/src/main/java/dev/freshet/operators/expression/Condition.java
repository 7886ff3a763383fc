package dev.freshet.operators.expression;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.RowFilter;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/** Keeps the rows for which an expression is TRUE. */
@Internal
public interface Condition extends Serializable {
  /** One thread uses the result, which fails with a {@link ViewFailure}. */
  RowFilter open(GeneratedFunctions functions);

  /** The test sees just the given columns, numbered from 0. */
  static Condition of(int[] columns, Expression test, boolean mayFail) {
    return functions -> {
      Kernel kernel = test.open(functions);
      return new RowFilter() {
        @Override
        public int[] columns() {
          return columns;
        }

        @Override
        public boolean mayFail() {
          return mayFail;
        }

        @Override
        public int select(Batch rows, int[] kept) {
          return kernel.select(rows, kept);
        }
      };
    };
  }
}
