package dev.freshet.connectors.source;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.commit.ViewCommit;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.group.GroupHalt;
import dev.freshet.operators.change.EpochEnd;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.CheckpointFailureReason;
import org.jspecify.annotations.Nullable;

/**
 * Runs a group's steps, one at a time: the epoch of each level, then one checkpoint, and then waits
 * for the commit of all the views.
 */
final class GroupEnumerator extends StepEnumerator<GroupState> {
  private enum Phase {
    STARTING,
    IDLE,
    PLANNING,
    READING,
    ENDED,
    COMMITTING
  }

  private final FollowedGroup group;
  private final GroupPlanner planner;
  private final EpochGauges gauges;

  /** The route that each reader has last been given, and the rows that each member has had. */
  private final Map<Integer, Integer> routes = new HashMap<>();

  private final Map<Integer, Long> rowsRead = new HashMap<>();

  private GroupState state;
  private Phase phase = Phase.STARTING;
  private @Nullable GroupNotice notice;
  private boolean hasSentNotice;
  private long epoch;
  private Cadence cadence;

  /**
   * A job first makes sure that its state is that of the views' last commits, and then saves it.
   */
  private boolean isChecked;

  GroupEnumerator(
      SplitEnumeratorContext<ChangeSplit> context,
      FollowedGroup group,
      GroupState state,
      Cadence cadence,
      EpochGauges gauges) {
    super(context, "group " + group.name());
    this.group = group;
    this.state = state;
    this.cadence = cadence;
    this.gauges = gauges;
    this.planner = new GroupPlanner(group);
  }

  @Override
  public void start() {
    gauges.backfillPercent = 100;
    GroupState first = state;
    inBackground(() -> planner.start(first), unused -> isChecked = true);
  }

  private void planStep() {
    if (phase != Phase.IDLE) {
      return;
    }
    phase = Phase.PLANNING;
    GroupState last = state;
    boolean due = takeDue();
    long barrierMillis = cadence.barrierMillis();
    plan(() -> planner.begin(last, due, barrierMillis));
  }

  private void plan(Callable<Optional<GroupPlanner.Level>> planning) {
    inBackground(planning, level -> level.ifPresentOrElse(this::open, this::rest));
  }

  private void rest() {
    phase = Phase.IDLE;
    gauges.behindSince = 0;
    if (isStepDue()) {
      planStep();
    }
  }

  private void open(GroupPlanner.Level level) {
    gauges.behindSince = gauges.behindSince == 0 ? System.currentTimeMillis() : gauges.behindSince;
    epoch++;
    notice = level.notice();
    hasSentNotice = false;
    rowsRead.clear();
    splits.addAll(level.splits());
    phase = Phase.READING;
    handOut();
  }

  @Override
  void handOut() {
    if (phase == Phase.READING && splits.isEmpty() && areAllIdle()) {
      if (hasSentNotice) {
        phase = Phase.ENDED;
        end(new EpochEnd(epoch, EpochEnd.Kind.COMMIT));
      } else {
        hasSentNotice = true;
        splits.add(ChangeSplit.of(group.noticeRoute(), withWork(requireNonNull(notice))));
      }
    }
    while (canAssign()) {
      routes.put(nextReader(), splits.element().route());
      assignNext();
    }
  }

  private GroupNotice withWork(GroupNotice plain) {
    Map<Integer, ViewCommit> commits = new HashMap<>(plain.commits());
    commits.replaceAll(
        (member, commit) ->
            new ViewCommit(
                commit.id(),
                commit.previousId(),
                commit
                    .notice()
                    .with(
                        new RefreshRecord(
                            gauges.behindSince,
                            RefreshRecord.CONTINUOUS,
                            "",
                            rowsRead.getOrDefault(member, 0L),
                            0)),
                List.of()));
    return new GroupNotice(commits, plain.endsStep());
  }

  @Override
  public void handleSourceEvent(int reader, SourceEvent event) {
    if (event instanceof EpochEvent.Barrier barrier) {
      cadence = barrier.cadence();
      barrierDue = true;
      planStep();
    } else if (event instanceof EpochEvent.CheckpointDue due) {
      onCheckpointDue(due);
    } else if (event instanceof EpochEvent.Read read) {
      membersOf(reader).forEach(member -> rowsRead.merge(member, read.rows(), Long::sum));
    } else if (event instanceof EpochEvent.FileLost lost) {
      throw GroupHalt.toRebuild(
          group.members().get(membersOf(reader).get(0)).table().uuid(), lost.message());
    } else if (event instanceof EpochEvent.Staged staged && phase == Phase.ENDED) {
      state = state.after(staged.commits());
      if (requireNonNull(notice).endsStep()) {
        phase = Phase.COMMITTING;
      } else {
        plan(() -> Optional.of(planner.goOn(staged.commits())));
      }
    } else if (event instanceof EpochEvent.Published && phase == Phase.COMMITTING) {
      rest();
    }
  }

  private List<Integer> membersOf(int reader) {
    FollowedGroup.Scan scan = group.scans().get(requireNonNull(routes.get(reader)));
    return scan.standsFor().isEmpty()
        ? List.of(scan.member())
        : scan.standsFor().stream().map(own -> group.scans().get(own).member()).toList();
  }

  /** The committer asks for each step's checkpoint. This asks again, should that one fail. */
  private void onCheckpointDue(EpochEvent.CheckpointDue due) {
    if (phase == Phase.COMMITTING) {
      due.take().run();
    }
    if (countCheckpoint(cadence)) {
      planStep();
    }
  }

  @Override
  public GroupState snapshotState(long checkpointId) throws CheckpointException {
    if (!isChecked || phase == Phase.READING || phase == Phase.ENDED) {
      throw new CheckpointException(
          "A group is in the middle of a step",
          CheckpointFailureReason.CHECKPOINT_DECLINED_TASK_NOT_READY);
    }
    return state;
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) {
    if (phase == Phase.STARTING) {
      phase = Phase.IDLE;
      planStep();
    }
  }

  @Override
  public void close() {
    planner.close();
  }
}
