package dev.freshet.operators.change;

import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** The Flink metrics of a view's job. Each stands in the group {@code freshet} of its operator. */
@Internal
public enum Metric {
  /** Flushes of the dirty buffer because it was full. */
  FLUSHES_WHEN_FULL,
  FLUSHES_AT_CHECKPOINT,
  DIRTY_BYTES,
  ROWS_IN,
  ROWS_ADDED,
  ROWS_REMOVED,
  COMMITS,
  COMMIT_FAILURES,
  UPKEEP_FAILURES,
  /** Since the oldest change that the job has seen and not committed. */
  LAG_SECONDS,
  /**
   * Of the backfill's rows that have been handed to readers. It stays at 99 until the backfill has
   * committed.
   */
  BACKFILL_PERCENT;

  public org.apache.flink.metrics.Counter counter(MetricGroup operator) {
    return operator.addGroup("freshet").counter(name().toLowerCase(Locale.ROOT));
  }

  public void gauge(MetricGroup operator, Gauge<Long> value) {
    operator.addGroup("freshet").gauge(name().toLowerCase(Locale.ROOT), value);
  }
}
