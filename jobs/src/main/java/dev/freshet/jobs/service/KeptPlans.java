package dev.freshet.jobs.service;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;

/**
 * Views' plans, kept from one use for the next. Calcite's trees are for one thread at a time, so a
 * user takes a plan out until it is done.
 */
@Internal
public final class KeptPlans {
  /** One plan is kept for so many bytes of the heap. */
  private static final long HEAP_FOR_A_PLAN = 2 << 20;

  /** Some trees, and the planner that made them. */
  public interface Plan {
    /** All that it was made from. */
    List<Object> key();

    RelOptCluster cluster();
  }

  private final Cache<List<Object>, Plan> plans =
      Caffeine.newBuilder()
          .softValues()
          .maximumSize(Runtime.getRuntime().maxMemory() / HEAP_FOR_A_PLAN)
          .expireAfterWrite(Duration.ofMinutes(10))
          .build();

  public <T extends Plan> T take(List<Object> key, Class<T> type, Supplier<T> otherwise) {
    T kept = type.cast(plans.asMap().remove(key));
    if (kept == null) {
      return otherwise.get();
    }
    // This also tells the present thread, which may be new to Calcite.
    kept.cluster().setMetadataProvider(kept.cluster().getMetadataProvider());
    return kept;
  }

  /** Not after a failure or a Flink job, either of which may leave something in the planner. */
  public void giveBack(Plan plan) {
    // Its answers would keep the last use's tables and files.
    plan.cluster().invalidateMetadataQuery();
    plans.put(plan.key(), plan);
  }
}
