package dev.freshet.operators.function;

import java.util.Iterator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * An ordered function that gives the first argument of its first entry. Where no row is ever taken
 * out, that entry is all that is kept.
 */
@Internal
public interface FirstFunction extends OrderedFunction {
  @Override
  default @Nullable Object result(Iterable<Entry> entries, LogicalType type) {
    Iterator<Entry> all = entries.iterator();
    return all.hasNext() ? all.next().arguments().get(0) : null;
  }

  @Override
  default Accumulators accumulators(Aggregation call, RowType input) {
    return new Firsts(call, input);
  }
}
