package dev.freshet.jobs.refresh;

import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.util.PropertyUtil;

/** The row that {@code REFRESH} gives. The rows added and removed are the view's own. */
@Internal
public record RefreshResult(
    String mode,
    String reason,
    long rowsRead,
    long rowsAdded,
    long rowsRemoved,
    long durationMs,
    long bytesRead) {
  /** The live rows in the files that an overwrite dropped. */
  static long rowsReplacedBy(Snapshot overwrite) {
    return PropertyUtil.propertyAsLong(overwrite.summary(), SnapshotSummary.DELETED_RECORDS_PROP, 0)
        - PropertyUtil.propertyAsLong(
            overwrite.summary(), SnapshotSummary.REMOVED_POS_DELETES_PROP, 0);
  }
}
