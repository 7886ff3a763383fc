package dev.freshet.connectors.source;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.operators.change.EpochEnd;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/**
 * What the enumerators of a view and of a group have in common: they hand an epoch's splits to the
 * readers that ask, one each, and end it when all are idle.
 */
abstract class StepEnumerator<S> implements SplitEnumerator<ChangeSplit, S> {
  final SplitEnumeratorContext<ChangeSplit> context;
  final Deque<ChangeSplit> splits = new ArrayDeque<>();
  private final NavigableSet<Integer> idleReaders = new TreeSet<>();
  private final String followed;
  private long checkpoints;
  boolean commitDue;

  /** A barrier has come while an epoch was under way, and the next need not wait for another. */
  boolean barrierDue;

  StepEnumerator(SplitEnumeratorContext<ChangeSplit> context, String followed) {
    this.context = context;
    this.followed = followed;
  }

  /** Called whenever a reader has become idle. */
  abstract void handOut();

  /** Returns whether this checkpoint has made a commit due. */
  final boolean countCheckpoint(Cadence cadence) {
    if (++checkpoints < cadence.checkpointsPerCommit()) {
      return false;
    }
    checkpoints = 0;
    commitDue = true;
    return true;
  }

  final boolean isStepDue() {
    return commitDue || barrierDue;
  }

  /** For a step that is about to be planned. Returns whether it is to commit. */
  final boolean takeDue() {
    boolean commits = commitDue;
    commitDue = false;
    barrierDue = false;
    return commits;
  }

  final boolean canAssign() {
    return !splits.isEmpty() && !idleReaders.isEmpty();
  }

  /** The reader that {@link #assignNext} would take. */
  final int nextReader() {
    return idleReaders.first();
  }

  final void assignNext() {
    int reader = nextReader();
    context.assignSplit(splits.remove(), reader);
    idleReaders.remove(reader);
  }

  final boolean areAllIdle() {
    return idleReaders.size() == context.currentParallelism();
  }

  final void end(EpochEnd end) {
    idleReaders.forEach(
        reader -> context.sendEventToSourceReader(reader, new EpochEvent.Ended(end)));
  }

  /** Its result comes back on the enumerator's thread, and its failure fails the job. */
  final <T> void inBackground(Callable<T> planning, Consumer<T> then) {
    context.callAsync(
        planning,
        (result, error) -> {
          if (error != null) {
            throw new FlinkRuntimeException("Cannot plan an epoch of " + followed, error);
          }
          then.accept(result);
        });
  }

  @Override
  public final void handleSplitRequest(int reader, @Nullable String host) {
    idleReaders.add(reader);
    handOut();
  }

  /**
   * A task's failure does not reset the enumerator, so this fails the job back to one checkpoint.
   */
  @Override
  public final void addSplitsBack(List<ChangeSplit> returned, int reader) {
    throw new FlinkRuntimeException("Restoring the enumerator along with the failed tasks");
  }

  @Override
  public final void addReader(int reader) {}
}
