package dev.freshet.operators.function;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Storage;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * One aggregate function in a query.
 *
 * @param arguments the input columns; a row with a null in any of them is passed over
 * @param filter the column of a {@code FILTER} clause, or -1
 */
@Internal
public record Aggregation(
    AggregateFunction function, List<Integer> arguments, int filter, LogicalType resultType)
    implements Serializable {
  public boolean isTotal() {
    return function instanceof TotalFunction;
  }

  /** Whether the result is one of the values, which is the first in some order. */
  public boolean picksAValue() {
    return function instanceof FirstFunction;
  }

  public List<LogicalType> argumentTypes(RowType input) {
    LogicalType[] types = new LogicalType[arguments.size()];
    Arrays.setAll(types, i -> input.getTypeAt(arguments.get(i)));
    return Arrays.asList(types);
  }

  /** The empty state of one group. */
  public Accumulator accumulator(RowType input) {
    return function.accumulator(argumentTypes(input), resultType);
  }

  /** The same, where no weight will be negative. */
  public Accumulator insertOnlyAccumulator(RowType input) {
    return function instanceof FirstFunction first
        ? new Multiset(first, argumentTypes(input), resultType, true)
        : accumulator(input);
  }

  /** The empty state of many groups. */
  public Accumulators accumulators(RowType input) {
    return function.accumulators(this, input);
  }

  /** The types of {@link Accumulators#partial}. */
  public List<LogicalType> partialTypes(RowType input) {
    return accumulators(input).partialTypes();
  }

  /** Only for an {@link OrderedFunction}. */
  public EntryCodec entryCodec(RowType input) {
    return new EntryCodec((OrderedFunction) function, argumentTypes(input));
  }

  /** Adds an input row to a state, unless it is passed over. */
  public void add(Accumulator state, GenericRowData row, long weight) {
    Object[] values = argumentsOf(row);
    if (values != null) {
      state.add(values, weight);
    }
  }

  /** Absent if the row is passed over. */
  public Object @Nullable [] argumentsOf(GenericRowData row) {
    if (filter >= 0 && (row.isNullAt(filter) || !row.getBoolean(filter))) {
      return null;
    }
    Object[] values = new Object[arguments.size()];
    for (int i = 0; i < values.length; i++) {
      Object value = row.getField(arguments.get(i));
      if (value == null) {
        return null;
      }
      values[i] = value;
    }
    return values;
  }

  Batch argumentsOf(Batch rows) {
    return rows.pick(arguments.stream().mapToInt(Integer::intValue).toArray());
  }

  /** One row of columns that have no null there. */
  static Object[] boxed(Batch columns, int row, List<LogicalType> types) {
    Object[] values = new Object[types.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = requireNonNull(Storage.valueOf(columns.column(i), row, types.get(i)));
    }
    return values;
  }

  /** The rows that are passed over; absent if none is. */
  boolean @Nullable [] skipped(Batch rows) {
    if (filter < 0 && arguments.size() <= 1) {
      return arguments.isEmpty() ? null : rows.column(arguments.get(0)).nulls;
    }
    boolean[] skipped = new boolean[rows.size];
    if (filter >= 0) {
      LongVector passes = (LongVector) rows.column(filter);
      for (int row = 0; row < rows.size; row++) {
        skipped[row] = passes.isNull(row) || passes.values[row] == 0;
      }
    }
    for (int argument : arguments) {
      boolean[] nulls = rows.column(argument).nulls;
      for (int row = 0; nulls != null && row < rows.size; row++) {
        skipped[row] |= nulls[row];
      }
    }
    return skipped;
  }
}
