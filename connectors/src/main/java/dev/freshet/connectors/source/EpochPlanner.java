package dev.freshet.connectors.source;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.catalog.CatalogSupport;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.WatchedView;
import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.IndexScan;
import dev.freshet.connectors.diff.KeptSnapshots;
import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.group.GroupLog;
import dev.freshet.operators.change.EpochEnd;
import java.io.Closeable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.shaded.guava33.com.google.common.hash.Hasher;
import org.apache.flink.shaded.guava33.com.google.common.hash.Hashing;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the catalog, and decides the next epoch: where it leads, what it reads, whether it
 * commits.
 */
final class EpochPlanner implements Closeable {
  /** A checkpoint lists the splits of an epoch that has no more than this. */
  private static final int LISTED_SPLITS = 100;

  private final FollowedView view;
  private final OpenCatalogs catalogs = new OpenCatalogs();
  private final KeptSnapshots kept = new KeptSnapshots();
  private final GroupPace pace;
  private boolean started;
  private volatile boolean isSettled;

  EpochPlanner(FollowedView view) {
    this.view = view;
    this.pace = new GroupPace(view, catalogs);
  }

  /** Empty when there is nothing to do. */
  Optional<EpochState> next(EpochState last, boolean commitDue, long barrierMillis) {
    // A job's first look is exact: a poll may be from before the job, or before its checkpoint.
    boolean exact = !started || last.position() == null;
    started = true;
    long oldest = exact ? 0 : barrierMillis / 2;
    WatchedView seen = look(oldest);
    Table table =
        view.pendingOn(seen.view())
            .map(next -> next.stagedOn(seen.view()).table())
            .orElse(seen.view());
    ViewProperties properties = ViewProperties.of(table);
    properties.requireOwner(view.jobId());
    if (exact) {
      kept.addFrom(table);
    }
    long flush = properties.number(ViewProperties.FLUSH_REQUESTED, 0);
    boolean backfill = last.position() == null;
    Optional<GroupLog> group =
        GroupLog.of(catalogs, view.table(), properties)
            .filter(log -> !backfill || !pace.backfillsAlone(log));
    if (group.isPresent()) {
      // Only the pace knows whether a commit that has come due is needed.
      isSettled = false;
      return pace.next(
              group.get(), table, backfill, commitDue, flush > last.flushed() ? flush : 0, oldest)
          .flatMap(
              step ->
                  plan(
                      last, table, step, step.answersFlush() ? flush : last.flushed(), true, true));
    }
    pace.leave();
    boolean isAsked = backfill || flush > last.flushed();
    // The position must be no older than the flush request.
    List<Table> bases =
        flush <= last.flushed()
            ? seen.bases()
            : view.clock().bases().stream().map(base -> catalogs.recent(base, 0)).toList();
    // The time moves only with a commit, so that no work is done for one that nobody sees.
    Target newest = Target.newest(bases, isAsked || commitDue ? properties.nextTime() : 0);
    return plan(last, table, newest, flush, isAsked, commitDue);
  }

  /** An epoch that {@code isAsked} commits even if it changes nothing. */
  private Optional<EpochState> plan(
      EpochState last, Table table, Target target, long flush, boolean isAsked, boolean commitDue) {
    ViewProperties properties = ViewProperties.of(table);
    boolean backfill = last.position() == null;
    RollingWindow.Step time =
        new RollingWindow.Step(
            last.time(), Math.max(last.time(), properties.usesTime() ? target.time() : 0));
    long epoch = last.end().epoch() + 1;
    List<Table> bases = target.bases();
    List<SourceState> sources = new ArrayList<>();
    List<ChangeSplit> splits = new ArrayList<>();
    for (int route = 0; route < view.reads().size(); route++) {
      TableRead read = view.reads().get(route);
      Table base = bases.get(read.table());
      read.selection().requireColumns(base.schema(), read.address());
      Snapshot to = target.snapshots().get(read.table()).orElse(null);
      if (read.index() == null) {
        sources.add(read.source().at(to));
      }
      Long fromId =
          last.position() == null ? null : last.position().sources().get(read.table()).snapshotId();
      Snapshot from = fromId == null ? null : kept.find(base, fromId);
      if (fromId != null && from == null) {
        return Optional.of(
            last.reset("snapshot " + fromId + " of " + read.address() + " has expired"));
      }
      List<FileChange> changes = RollingWindow.changes(base, from, to, read.selection(), time);
      Optional<IndexScan> index =
          last.position() == null
              ? indexScan(read, base, to, TableStep.rows(changes))
              : Optional.empty();
      for (FileChange file : index.map(IndexScan::files).orElse(List.of())) {
        splits.add(new ChangeSplit(epoch + "-" + splits.size(), route, file, null, true));
      }
      for (FileChange change : index.map(IndexScan::topUp).orElse(changes)) {
        splits.add(new ChangeSplit(epoch + "-" + splits.size(), route, change, null, false));
      }
    }
    putLargestFirst(splits);
    Position position = new Position(sources);
    List<Snapshot> toKeep =
        mayHideHistory()
            ? target.snapshots().stream().flatMap(Optional::stream).toList()
            : List.of();
    toKeep.forEach(kept::add);
    kept.keepOnly(Stream.concat(Stream.of(position), Stream.ofNullable(last.position())));
    // An index moves on, so its files could not be found again.
    EpochState.Unlisted unlisted =
        splits.size() > LISTED_SPLITS && splits.stream().noneMatch(ChangeSplit::ofIndex)
            ? new EpochState.Unlisted(last.position(), digest(splits), splits.size(), last.time())
            : null;
    boolean behind = !position.equals(last.announced()) || !ViewProperties.isIntact(table);
    isSettled = !isAsked && !behind && !properties.usesTime();
    boolean onlyTimeHasPassed = !isAsked && !behind;
    if (!isAsked && !(commitDue && (behind || !splits.isEmpty()))) {
      return position.equals(last.position())
          ? Optional.empty()
          : Optional.of(
              new EpochState(
                  new EpochEnd(epoch, EpochEnd.Kind.APPLY),
                  position,
                  last.announced(),
                  last.flushed(),
                  last.backfillEpoch(),
                  null,
                  splits,
                  unlisted,
                  time.to()));
    }
    if (backfill) {
      splits.add(new ChangeSplit(epoch + "-unit", view.unitRoute(), null, null, false));
    }
    Map<String, String> changes = properties(flush, last.rebuildReason(), toKeep);
    changes.put(ViewProperties.GROUP_STEP, target.step());
    if (properties.usesTime()) {
      changes.put(ViewProperties.AS_OF, Long.toString(time.to()));
    }
    CommitNotice notice = new CommitNotice(position, backfill, changes, onlyTimeHasPassed);
    splits.add(new ChangeSplit(epoch + "-notice", view.noticeRoute(), null, notice, false));
    return Optional.of(
        new EpochState(
            new EpochEnd(epoch, EpochEnd.Kind.COMMIT),
            position,
            position,
            flush,
            backfill ? epoch : last.backfillEpoch(),
            null,
            splits,
            unlisted,
            time.to()));
  }

  /** Whether its last look found nothing that a commit would be made of. */
  boolean isSettled() {
    return isSettled;
  }

  private WatchedView look(long oldestMillis) {
    return WatchedView.look(catalogs, view.table(), view.clock().bases(), oldestMillis);
  }

  private boolean mayHideHistory() {
    return view.clock().bases().stream()
        .anyMatch(base -> new CatalogSupport(catalogs.catalog(base)).mayHideHistory());
  }

  /** The splits that a restored epoch has left. Empty if the tables no longer give the same. */
  Optional<List<ChangeSplit>> planAgain(EpochState epoch, EpochState.Unlisted unlisted) {
    List<ChangeSplit> splits = new ArrayList<>();
    for (int route = 0; route < view.reads().size(); route++) {
      TableRead read = view.reads().get(route);
      Table base = catalogs.current(read.address());
      for (FileChange change :
          RollingWindow.changes(
              base,
              snapshot(base, unlisted.from(), read),
              snapshot(base, epoch.position(), read),
              read.selection(),
              new RollingWindow.Step(unlisted.fromTime(), epoch.time()))) {
        splits.add(
            new ChangeSplit(epoch.end().epoch() + "-" + splits.size(), route, change, null, false));
      }
    }
    putLargestFirst(splits);
    return digest(splits).equals(unlisted.digest())
        ? Optional.of(
            Stream.concat(
                    splits.stream().skip((long) splits.size() - unlisted.left()),
                    epoch.splits().stream())
                .toList())
        : Optional.empty();
  }

  private static @Nullable Snapshot snapshot(
      Table base, @Nullable Position position, TableRead read) {
    Long id = position == null ? null : position.sources().get(read.table()).snapshotId();
    return id == null ? null : base.snapshot(id);
  }

  /** The readers then end together. An index is read in its own order. */
  private static void putLargestFirst(List<ChangeSplit> splits) {
    if (splits.stream().noneMatch(ChangeSplit::ofIndex)) {
      splits.sort(Comparator.comparingLong(split -> -Long.highestOneBit(split.rows())));
    }
  }

  private static String digest(List<ChangeSplit> splits) {
    Hasher digest = Hashing.murmur3_128().newHasher();
    splits.forEach(split -> digest.putUnencodedChars(Json.write(split)));
    return digest.hash().toString();
  }

  /**
   * Empty where the table itself is to be read: its index is gone, or further behind than the table
   * is long.
   */
  private Optional<IndexScan> indexScan(
      TableRead read, Table base, @Nullable Snapshot at, long tableRows) {
    TableRead.Index index = read.index();
    if (index == null) {
      return Optional.empty();
    }
    return catalogs
        .find(index.address())
        .flatMap(table -> IndexScan.plan(index.definition(), table, base, at, read.selection()))
        .filter(scan -> index.toleratesOldRows() || !scan.removesRows())
        .filter(scan -> TableStep.rows(scan.topUp()) <= tableRows);
  }

  private static Map<String, String> properties(
      long flush, @Nullable String rebuildReason, List<Snapshot> toKeep) {
    Map<String, String> properties =
        new HashMap<>(
            Map.of(
                ViewProperties.FLUSH_DONE, Long.toString(flush), ViewProperties.RETRIED_AFTER, ""));
    if (!toKeep.isEmpty()) {
      properties.put(ViewProperties.READ_SNAPSHOTS, KeptSnapshots.toJson(toKeep.stream()));
    }
    if (rebuildReason != null) {
      properties.put(ViewProperties.REBUILT_BECAUSE, rebuildReason);
    }
    return properties;
  }

  @Override
  public void close() {
    catalogs.closeInBackground();
  }
}
