package dev.freshet.connectors.source;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.operators.change.EpochEnd;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a view's epochs, one at a time: hands out an epoch's splits, has the readers end it, and
 * opens the next once the committer has seen that end.
 */
final class EpochEnumerator extends StepEnumerator<EpochState> {
  private static final Logger LOG = LoggerFactory.getLogger(EpochEnumerator.class);
  private static final int MAX_LOST_BACKFILLS = 3;

  private enum Phase {
    RESTORING,
    READING,
    ENDED,
    IDLE,
    PLANNING
  }

  private final FollowedView view;
  private final EpochPlanner planner;
  private EpochState state;

  /** A restored epoch is ended again, because watermarks are not part of a checkpoint. */
  private Phase phase = Phase.READING;

  private @Nullable String rebuildReason;
  private @Nullable String lastCommit;
  private int lostBackfills;
  private Cadence cadence;
  private long epochRows;
  private long rowsHandedOut;

  private final EpochGauges gauges;
  private final WorkLog work = new WorkLog();
  private final UnsavedWork unsaved = new UnsavedWork();

  /** When the oldest epoch after the last one that commits was opened, or 0. */
  private long unsealedSince;

  EpochEnumerator(
      SplitEnumeratorContext<ChangeSplit> context,
      FollowedView view,
      EpochState state,
      EpochGauges gauges) {
    super(context, view.table().toString());
    this.gauges = gauges;
    this.view = view;
    this.planner = new EpochPlanner(view);
    this.state = state;
    this.cadence = view.clock().initial();
    take(state.splits());
  }

  private void take(List<ChangeSplit> left) {
    splits.clear();
    splits.addAll(left);
    epochRows = splits.stream().mapToLong(ChangeSplit::rows).sum();
    rowsHandedOut = 0;
  }

  @Override
  public void start() {
    EpochState restored = state;
    EpochState.Unlisted unlisted = restored.unlisted();
    if (unlisted == null) {
      return;
    }
    phase = Phase.RESTORING;
    inBackground(
        () -> planner.planAgain(restored, unlisted),
        left -> {
          if (phase == Phase.RESTORING && left.isPresent()) {
            take(left.get());
            phase = Phase.READING;
            handOut();
          } else if (phase == Phase.RESTORING) {
            open(state.reset("the files that it had yet to read are no longer known"));
          }
        });
  }

  private boolean isBackfill() {
    return state.end().epoch() == state.backfillEpoch();
  }

  private void onBarrier(Cadence next) {
    boolean paceChanged = next.backfillRate() != cadence.backfillRate();
    cadence = next;
    barrierDue = true;
    if (paceChanged) {
      context.registeredReaders().keySet().forEach(this::pace);
    }
    planNext();
  }

  private void pace(int reader) {
    context.sendEventToSourceReader(
        reader,
        new EpochEvent.Pace(
            isBackfill() ? (double) cadence.backfillRate() / context.currentParallelism() : 0));
  }

  private void planNext() {
    if (phase != Phase.IDLE) {
      return;
    }
    if (rebuildReason != null) {
      open(state.reset(rebuildReason));
      return;
    }
    phase = Phase.PLANNING;
    EpochState last = state;
    boolean due = takeDue();
    long barrierMillis = cadence.barrierMillis();
    inBackground(
        () -> planner.next(last, due, barrierMillis),
        next -> {
          phase = Phase.IDLE;
          next.ifPresent(this::open);
          commitDue &= next.isPresent() || !planner.isSettled();
          if (isStepDue()) {
            planNext();
          }
        });
  }

  private void open(EpochState next) {
    if (next.end().kind() == EpochEnd.Kind.RESET) {
      LOG.warn("Rebuilding {}: {}", view.table(), next.rebuildReason());
      rebuildReason = null;
    }
    state = next;
    unsaved.epochOpened();
    work.begin();
    take(next.splits());
    long now = System.currentTimeMillis();
    gauges.behindSince = gauges.behindSince == 0 ? now : gauges.behindSince;
    unsealedSince =
        next.end().kind() == EpochEnd.Kind.COMMIT ? 0 : unsealedSince == 0 ? now : unsealedSince;
    phase = Phase.READING;
    handOut();
  }

  @Override
  void handOut() {
    if (phase == Phase.RESTORING) {
      return;
    }
    while (canAssign()) {
      if (splits.element().notice() != null) {
        // It is the last, and waits to learn what the others have read.
        if (!areAllIdle()) {
          break;
        }
        splits.addFirst(splits.remove().noting(work.sinceTheLastCommit()));
      }
      if (isBackfill()) {
        gauges.backfillPercent = 99 * rowsHandedOut / Math.max(1, epochRows);
      }
      rowsHandedOut += splits.element().rows();
      pace(nextReader());
      assignNext();
    }
    if (phase == Phase.READING && areAllIdle()) {
      phase = Phase.ENDED;
      end(state.end());
    }
  }

  @Override
  public void handleSourceEvent(int reader, SourceEvent event) {
    if (event instanceof EpochEvent.Seen seen) {
      onSeen(seen);
    } else if (event instanceof EpochEvent.Barrier barrier) {
      onBarrier(barrier.cadence());
    } else if (event instanceof EpochEvent.Read read) {
      work.add(read.rows());
    } else if (event instanceof EpochEvent.CheckpointDue due) {
      if (unsaved.exists()) {
        due.take().run();
      } else {
        onCheckpoint();
      }
    } else if (event instanceof EpochEvent.FileLost lost
        && state.end().kind() != EpochEnd.Kind.RESET) {
      if (isBackfill() && ++lostBackfills == MAX_LOST_BACKFILLS) {
        throw new FileMissing(lost.message());
      }
      // The epoch's end has not been sent, so no operator has taken in its partial changes.
      open(state.reset(lost.message()));
    }
  }

  private void onSeen(EpochEvent.Seen seen) {
    unsaved.committerHolds(!seen.committed());
    lastCommit = seen.lastId();
    if (seen.needsRebuild() != null && seen.epoch() >= state.backfillEpoch()) {
      rebuildReason = seen.needsRebuild();
    }
    if (seen.committed() && seen.epoch() >= state.backfillEpoch()) {
      gauges.backfillPercent = 100;
      gauges.behindSince =
          seen.epoch() == state.end().epoch() || state.end().kind() != EpochEnd.Kind.COMMIT
              ? unsealedSince
              : gauges.behindSince;
    }
    if (phase == Phase.ENDED && seen.epoch() == state.end().epoch()) {
      phase = Phase.IDLE;
      if (state.position() != null) {
        lostBackfills = 0;
      }
    }
    if (state.position() == null || rebuildReason != null || isStepDue()) {
      planNext();
    }
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    unsaved.checkpointEnded(checkpointId);
    onCheckpoint();
  }

  /** One that is skipped counts too, so that commits keep their pace. */
  private void onCheckpoint() {
    if (countCheckpoint(cadence)) {
      planNext();
    }
  }

  @Override
  public EpochState snapshotState(long checkpointId) {
    boolean isBetweenEpochs = phase == Phase.IDLE || phase == Phase.PLANNING;
    if (isBetweenEpochs) {
      unsaved.checkpointBeganBetweenEpochs(checkpointId);
    }
    boolean rests =
        isBetweenEpochs && state.end().kind() == EpochEnd.Kind.COMMIT && rebuildReason == null;
    return phase == Phase.RESTORING ? state : state.withSplits(splits, rests ? lastCommit : null);
  }

  @Override
  public void close() {
    planner.close();
  }
}
