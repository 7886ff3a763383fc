package dev.freshet.connectors.source;

import dev.freshet.operators.change.Metric;
import org.apache.flink.metrics.MetricGroup;

/**
 * The source's metrics. They outlast its enumerators, because Flink keeps the first gauge of a name
 * through a restart.
 */
final class EpochGauges {
  /** When the oldest epoch that has not been committed was opened, or 0. */
  volatile long behindSince;

  volatile long backfillPercent;

  EpochGauges(MetricGroup metrics) {
    Metric.LAG_SECONDS.gauge(
        metrics,
        () -> {
          long since = behindSince;
          return since == 0 ? 0 : (System.currentTimeMillis() - since) / 1000;
        });
    Metric.BACKFILL_PERCENT.gauge(metrics, () -> backfillPercent);
  }
}
