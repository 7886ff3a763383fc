package dev.freshet.connectors.format;

import org.apache.flink.annotation.Internal;

/** One refresh, as the summary of its snapshot or the list of a view's failures keeps it. */
@Internal
public record RefreshRecord(
    long startedAtMs, String mode, String reason, long rowsRead, long durationMs) {
  /** The mode of a continuous view's commit, which has no reason and no duration of its own. */
  public static final String CONTINUOUS = "CONTINUOUS";
}
