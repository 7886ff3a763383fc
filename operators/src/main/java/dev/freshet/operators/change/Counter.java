package dev.freshet.operators.change;

import java.util.Locale;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;

/** What a view's job counts, as Flink accumulators. Each starts from zero when the job restarts. */
@Internal
public enum Counter {
  /** Rows that the source has read. */
  ROWS_READ,
  /** Key groups that stages have finished in a backfill, out of stages times key groups. */
  GROUPS_DRAINED,
  /** Changes that stages have taken from their buffers. */
  CHANGES_DRAINED,
  /** The bytes of data files that a batch job has read. */
  BYTES_READ,
  ROWS_ADDED,
  ROWS_REMOVED,
  STATE_READS,
  STATE_BYTES_WRITTEN,
  BYTES_SPILLED,
  BYTES_SHUFFLED,
  /** The time that a continuous view's stages have worked. */
  BUSY_NANOS;

  public LongCounter in(RuntimeContext context) {
    return context.getLongCounter(key());
  }

  public long in(Map<String, Object> accumulators) {
    return (Long) accumulators.getOrDefault(key(), 0L);
  }

  /** Its value among the accumulators of a task that may still be running. */
  public long soFarIn(Map<String, Accumulator<?, ?>> accumulators) {
    return accumulators.get(key()) instanceof LongCounter counter
        ? counter.getLocalValuePrimitive()
        : 0;
  }

  private String key() {
    return "freshet." + name().toLowerCase(Locale.ROOT);
  }
}
