package dev.freshet.jobs.refresh;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.planner.refresh.PartitionTrace;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * How one refresh is done, and why.
 *
 * @param mode absent when there is nothing to do
 * @param scope what a {@code PCT} refresh computes
 * @param share the {@link Effort#share} of an incremental one
 */
record Decision(
    @Nullable RefreshMode mode, String reason, PartitionTrace.Scope scope, double share) {
  /**
   * Below this many changed rows, in small tables, every mode costs about the same, and incremental
   * writes least.
   */
  private static final long SMALL_CHANGE_ROWS = 10_000;

  private static final long SMALL_TABLE_ROWS = 100_000;

  /** Past times overrule the row counts only for this much, since times vary. */
  private static final long TELLING_MILLIS = 500;

  Decision(@Nullable RefreshMode mode, String reason, PartitionTrace.Scope scope) {
    this(mode, reason, scope, 0);
  }

  static final Decision SKIP = new Decision(null, "nothing has changed", PartitionTrace.Scope.ALL);

  static Decision full(String reason) {
    return new Decision(RefreshMode.FULL, reason, PartitionTrace.Scope.ALL);
  }

  static Decision incremental(String reason, double share) {
    return new Decision(RefreshMode.INCREMENTAL, reason, PartitionTrace.Scope.ALL, share);
  }

  static String changed(long rows) {
    return String.format(Locale.ROOT, "about %,d rows have changed", rows);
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

  /** The choice of {@code AUTO}: by the rows that each mode would take, and by the view's past. */
  static Decision cheapest(
      Effort effort,
      PastRuns past,
      Supplier<PartitionTrace.Scope> partitions,
      ToLongFunction<PartitionTrace.Scope> rowsIn) {
    String reason =
        changed(effort.changedRows())
            + String.format(
                Locale.ROOT,
                ", and the tables hold %,d: a step is %.1f%% of the work of FULL",
                effort.allRows(),
                100 * effort.share());
    boolean isSmall = effort.changedRows() + effort.cancelledRows() < SMALL_CHANGE_ROWS;
    if (isSmall && effort.allRows() < SMALL_TABLE_ROWS) {
      return incremental(changed(effort.changedRows()), effort.share());
    }
    double share = effort.share();
    OptionalLong whole = past.wholeMillis(effort.allRows());
    if (whole.isPresent()) {
      long step = past.stepMillis(share, whole.getAsLong());
      reason +=
          String.format(
              Locale.ROOT, "; by past refreshes %,d ms against %,d", step, whole.getAsLong());
      if (Math.abs(step - whole.getAsLong()) > TELLING_MILLIS) {
        share = (double) step / Math.max(1, whole.getAsLong());
      }
    }
    PartitionTrace.Scope scope = isSmall ? PartitionTrace.Scope.ALL : partitions.get();
    if (!scope.isAll()
        && rowsIn.applyAsLong(scope)
            < Math.min(1, share) * rowsIn.applyAsLong(PartitionTrace.Scope.ALL)) {
      return partitions(scope, reason + "; ");
    }
    return share < 1 ? incremental(reason, effort.share()) : full(reason);
  }

  boolean isIncremental() {
    return mode == RefreshMode.INCREMENTAL;
  }

  String label() {
    return mode == null ? "SKIPPED" : mode.name();
  }
}
