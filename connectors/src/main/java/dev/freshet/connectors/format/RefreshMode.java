package dev.freshet.connectors.format;

import org.apache.flink.annotation.Internal;

/** How a refreshed view is brought up to date. */
@Internal
public enum RefreshMode {
  /** The cheapest of the other three, for each refresh. */
  AUTO,
  /** From the changes between snapshots. */
  INCREMENTAL,
  /** By computing the changed partitions again. */
  PCT,
  FULL;

  public boolean mayBeIncremental() {
    return this == AUTO || this == INCREMENTAL;
  }
}
