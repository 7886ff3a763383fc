package dev.freshet.operators.stage;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * The size of a job's dirty buffers, which its tasks share through the job manager, so that it can
 * change while they run.
 */
@Internal
public final class DirtyLimit {
  private static final String NAME = "freshet-dirty-bytes";

  private DirtyLimit() {}

  public static void set(StreamingRuntimeContext context, long bytes) throws IOException {
    context.getGlobalAggregateManager().updateGlobalAggregate(NAME, bytes, new Latest());
  }

  /** The fallback holds until one is set. */
  static long get(StreamingRuntimeContext context, long fallback) throws IOException {
    Long bytes = context.getGlobalAggregateManager().updateGlobalAggregate(NAME, 0L, new Latest());
    return bytes == null || bytes == 0 ? fallback : bytes;
  }

  /** Zero only asks. */
  private static final class Latest
      implements org.apache.flink.api.common.functions.AggregateFunction<Long, Long, Long> {
    @Override
    public Long createAccumulator() {
      return 0L;
    }

    @Override
    public Long add(Long value, Long last) {
      return value == 0 ? last : value;
    }

    @Override
    public Long getResult(Long last) {
      return last;
    }

    @Override
    public Long merge(Long first, Long second) {
      return add(second, first);
    }
  }
}
