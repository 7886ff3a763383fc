package dev.freshet.jobs.refresh;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.planner.refresh.PartitionTrace;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * How one refresh is done, and why.
 *
 * @param mode absent when there is nothing to do
 * @param scope what a {@code PCT} refresh computes
 */
record Decision(@Nullable RefreshMode mode, String reason, PartitionTrace.Scope scope) {
  /**
   * Below this many changed rows, every mode costs about the same, and incremental writes least.
   */
  private static final long SMALL_CHANGE_ROWS = 10_000;

  static final Decision SKIP = new Decision(null, "nothing has changed", PartitionTrace.Scope.ALL);

  static Decision full(String reason) {
    return new Decision(RefreshMode.FULL, reason, PartitionTrace.Scope.ALL);
  }

  static Decision incremental(long changedRows) {
    return new Decision(
        RefreshMode.INCREMENTAL,
        String.format(Locale.ROOT, "the changed files hold %,d rows", changedRows),
        PartitionTrace.Scope.ALL);
  }

  static Decision partitions(PartitionTrace.Scope scope, String reason) {
    return new Decision(
        RefreshMode.PCT,
        reason
            + (scope.isAll()
                ? "a change cannot be traced to partitions, so all are computed"
                : "the changed partitions are computed"),
        scope);
  }

  /** The choice of {@code AUTO}, by the rows that each mode would read. */
  static Decision cheapest(
      long changedRows,
      Supplier<PartitionTrace.Scope> partitions,
      ToLongFunction<PartitionTrace.Scope> rowsIn) {
    if (changedRows < SMALL_CHANGE_ROWS) {
      return incremental(changedRows);
    }
    long allRows = rowsIn.applyAsLong(PartitionTrace.Scope.ALL);
    String size =
        String.format(
            Locale.ROOT,
            "the changed files hold %,d rows, and the tables %,d",
            changedRows,
            allRows);
    PartitionTrace.Scope scope = partitions.get();
    long partitionRows = scope.isAll() ? allRows : rowsIn.applyAsLong(scope);
    if (partitionRows < Math.min(changedRows, allRows)) {
      return partitions(scope, size + "; ");
    }
    return changedRows < allRows ? incremental(changedRows) : full(size);
  }

  boolean isIncremental() {
    return mode == RefreshMode.INCREMENTAL;
  }

  String label() {
    return mode == null ? "SKIPPED" : mode.name();
  }
}
