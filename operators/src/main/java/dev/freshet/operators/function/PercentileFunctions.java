package dev.freshet.operators.function;

import dev.freshet.operators.row.SortField;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * {@code PERCENTILE_CONT(value, fraction)} interpolates between the two nearest values. {@code
 * PERCENTILE_DISC} gives the first value that has at least that fraction of the rows up to it. The
 * fraction is a constant.
 */
@Internal
public enum PercentileFunctions implements OrderedFunction {
  PERCENTILE_CONT,
  PERCENTILE_DISC,
  PERCENTILE_DISC_DESC;

  @Override
  public List<String> names() {
    return Signatures.hidden(this);
  }

  @Override
  public Optional<TypeInference> signature() {
    return Signatures.of(
        this == PERCENTILE_CONT ? Signatures.DOUBLE : InputTypeStrategies.ANY, Signatures.DOUBLE);
  }

  @Override
  public List<SortField> order() {
    return List.of(new SortField(0, this == PERCENTILE_DISC_DESC, false), SortField.ascending(1));
  }

  @Override
  public @Nullable Object result(Iterable<Entry> entries, LogicalType type) {
    long rows = 0;
    double fraction = 0;
    for (Entry entry : entries) {
      rows += entry.count();
      fraction = (double) entry.arguments().get(1);
    }
    if (rows == 0) {
      return null;
    } else if (this != PERCENTILE_CONT) {
      return valueAt(entries, (long) Math.ceil(fraction * (double) rows) - 1);
    }
    double place = fraction * (double) (rows - 1);
    double below = (double) valueAt(entries, (long) Math.floor(place));
    double above = (double) valueAt(entries, (long) Math.ceil(place));
    return below == above ? below : below + (above - below) * (place - Math.floor(place));
  }

  /** The rows count from 0. A place beyond either end gives the value at that end. */
  private static Object valueAt(Iterable<Entry> entries, long place) {
    Iterator<Entry> all = entries.iterator();
    Entry entry = all.next();
    for (long seen = entry.count(); seen <= place && all.hasNext(); seen += entry.count()) {
      entry = all.next();
    }
    return entry.arguments().get(0);
  }
}
