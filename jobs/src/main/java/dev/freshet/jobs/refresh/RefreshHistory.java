package dev.freshet.jobs.refresh;

import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.session.View;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code SHOW REFRESH HISTORY}: a commit whose snapshot the view still has, or one of its
 * last failures.
 */
@Internal
public record RefreshHistory(
    Instant startTime,
    String mode,
    @Nullable String reason,
    @Nullable Long rowsRead,
    long rowsAdded,
    long rowsRemoved,
    @Nullable Long durationMs,
    @Nullable Long snapshotId) {
  /** The newest first. */
  public static List<RefreshHistory> of(View view) {
    List<RefreshHistory> rows = new ArrayList<>();
    view.properties().failures().forEach(failure -> rows.add(of(failure, 0, 0, null)));
    for (Snapshot snapshot : view.table().snapshots()) {
      String run = snapshot.summary().get(ViewProperties.REFRESH);
      long added =
          PropertyUtil.propertyAsLong(snapshot.summary(), SnapshotSummary.ADDED_RECORDS_PROP, 0);
      RefreshRecord work = run == null ? null : Json.read(run, RefreshRecord.class);
      if (work != null && work.mode().equals(RefreshRecord.CONTINUOUS)) {
        rows.add(
            0,
            new RefreshHistory(
                Instant.ofEpochMilli(work.startedAtMs()),
                work.mode(),
                null,
                work.rowsRead(),
                added,
                rowsRemovedBy(snapshot),
                Math.max(0, snapshot.timestampMillis() - work.startedAtMs()),
                snapshot.snapshotId()));
      } else if (work != null) {
        rows.add(0, of(work, added, rowsRemovedBy(snapshot), snapshot.snapshotId()));
      } else if (snapshot.summary().containsKey(ViewProperties.COMMIT_ID)) {
        rows.add(
            0,
            new RefreshHistory(
                Instant.ofEpochMilli(snapshot.timestampMillis()),
                view.isContinuous() ? RefreshRecord.CONTINUOUS : "UNKNOWN",
                null,
                null,
                added,
                rowsRemovedBy(snapshot),
                null,
                snapshot.snapshotId()));
      }
    }
    rows.sort(Comparator.comparing(RefreshHistory::startTime).reversed());
    return rows;
  }

  private static RefreshHistory of(
      RefreshRecord run, long added, long removed, @Nullable Long snapshotId) {
    return new RefreshHistory(
        Instant.ofEpochMilli(run.startedAtMs()),
        run.mode(),
        run.reason(),
        run.rowsRead(),
        added,
        removed,
        run.durationMs(),
        snapshotId);
  }

  /** The rows of the files that it dropped, and those that it newly marked deleted. */
  static long rowsRemovedBy(Snapshot snapshot) {
    ToLongFunction<String> count = key -> PropertyUtil.propertyAsLong(snapshot.summary(), key, 0);
    return count.applyAsLong(SnapshotSummary.DELETED_RECORDS_PROP)
        + count.applyAsLong(SnapshotSummary.ADDED_POS_DELETES_PROP)
        - count.applyAsLong(SnapshotSummary.REMOVED_POS_DELETES_PROP);
  }
}
