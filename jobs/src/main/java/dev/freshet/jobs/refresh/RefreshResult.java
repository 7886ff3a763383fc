package dev.freshet.jobs.refresh;

import org.apache.flink.annotation.Internal;

/** The row that {@code REFRESH} gives. The rows added and removed are the view's own. */
@Internal
public record RefreshResult(
    String mode,
    String reason,
    long rowsRead,
    long rowsAdded,
    long rowsRemoved,
    long durationMs,
    long bytesRead) {}
