package dev.freshet.operators.function;

import dev.freshet.operators.row.SortField;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/** A function that needs a group's values, and reads them in an order of its choice. */
@Internal
public non-sealed interface OrderedFunction extends AggregateFunction {
  /** Distinct arguments, and the number of rows that have them. */
  record Entry(List<Object> arguments, long count) {}

  /** It names each argument once. Continuous views store the values in this order. */
  List<SortField> order();

  /** The entries are read on demand, and may be read more than once. The type is the result's. */
  @Nullable Object result(Iterable<Entry> entries, LogicalType type);

  @Override
  default Accumulator accumulator(List<LogicalType> arguments, LogicalType result) {
    return new Multiset(this, arguments, result, false);
  }
}
