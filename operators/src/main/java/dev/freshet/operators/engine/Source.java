package dev.freshet.operators.engine;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.RowFilter;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;

/** Where a {@link FilteredScan} gets its rows. */
@Internal
public interface Source extends Serializable {
  /**
   * The filters may prune what the splits read. Where tasks share the splits, each must get the
   * same list, whatever its filters.
   */
  List<Split> splits(KeyFilters filters);

  /** What one thread reads at a time. */
  interface Split {
    /** About how many rows it has. */
    long rows();

    /** The same rows in that many splits, or itself if it cannot be cut. No part is cut again. */
    default List<Split> cut(int parts) {
      return List.of(this);
    }

    /**
     * Says that it is soon to be read, so that slow storage can be asked ahead. It does not wait.
     */
    default void prepare() {}

    /** Gives the rows that pass all the filters, which it applies in their order. */
    void read(List<RowFilter> filters, RuntimeContext counters, Consumer<Batch> out);
  }
}
