package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.change.EpochEnd;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.change.Metric;
import dev.freshet.operators.change.QuietTask;
import dev.freshet.operators.locality.ArrivalBuffer;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.locality.LocalityProvider;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.route.RoutingOperator;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.Blobs;
import dev.freshet.operators.state.KeyedBlobs;
import dev.freshet.operators.state.StageState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.runtime.state.CheckpointableKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link Stage} in a Flink task: buffers the blocks of all its inputs, and at the end of an
 * epoch drains them through the operator, key group by key group and key by key.
 *
 * <p>The drain runs in slices through the mailbox, so checkpoints pass in the meantime. No block
 * arrives during it, because one epoch is in flight. After a restore the source sends the epoch's
 * end again, and the drain goes on behind the last key that it had finished.
 */
@Internal
public final class StageOperator extends RoutingOperator<ChangeBlock> {
  /** In the spill state, where a half-drained key group keeps its last finished key. */
  private static final long DONE_KEY = 0;

  private final Stage stage;
  private final Stage.Limits limits;

  private transient KeyGroups groups;
  private transient Blobs spills;
  private transient StageState state;
  private transient List<InputBuffer> buffers;
  private transient Map<Integer, InputBuffer> sorters;
  private transient List<RowCodec> codecs;
  private transient RunOperator operator;
  private transient ChangeBatcher out;
  private transient MailboxExecutor mailbox;
  private transient LongCounter groupsDrained;
  private transient LongCounter changesDrained;
  private transient LongCounter busyNanos;

  /** The key groups that may have buffered changes. */
  private transient BitSet pending;

  private transient @Nullable GroupDrain drain;
  private transient boolean busySinceCheckpoint;
  private transient boolean askedForLimit;
  private transient long dirtyLimit;
  private transient org.apache.flink.metrics.Counter flushesWhenFull;
  private transient org.apache.flink.metrics.Counter flushesAtCheckpoint;

  public StageOperator(Stage stage, Stage.Limits limits) {
    this.stage = stage;
    this.limits = limits;
  }

  @Override
  public void open() throws Exception {
    QuietTask.sampleSeldom(getContainingTask());
    RuntimeContext context = getRuntimeContext();
    groups = new KeyGroups(context.getTaskInfo().getMaxNumberOfParallelSubtasks());
    LongCounter reads = Counter.STATE_READS.in(context);
    spills =
        new KeyedBlobs(
            "spills-v1", getKeyedStateBackend(), groups, reads, Counter.BYTES_SPILLED.in(context));
    Blobs pages =
        new KeyedBlobs(
            "pages-v1",
            getKeyedStateBackend(),
            groups,
            reads,
            Counter.STATE_BYTES_WRITTEN.in(context));
    int inputs = stage.provided().size();
    state =
        new StageState(
            pages,
            groups.count(),
            stage.operator().areas() + inputs,
            limits.pageBytes(),
            limits.cacheBytes());
    sorters = new HashMap<>();
    buffers = new ArrayList<>();
    for (int input = 0; input < inputs; input++) {
      buffers.add(
          stage.provided().get(input)
              ? new LocalityProvider(spills, input, limits.fanIn())
              : new ArrivalBuffer(state, stage.operator().areas() + input));
    }
    codecs = stage.operator().layouts().stream().map(RowCodec::new).toList();
    Outlet outlet = openOutlet(groups);
    operator = stage.operator().open(outlet);
    out = new ChangeBatcher(stage.output(), stage.route().open(outlet));
    mailbox =
        getContainingTask()
            .getMailboxExecutorFactory()
            .createExecutor(getOperatorConfig().getChainIndex());
    changesDrained = Counter.CHANGES_DRAINED.in(context);
    busyNanos = Counter.BUSY_NANOS.in(context);
    groupsDrained = Counter.GROUPS_DRAINED.in(context);
    dirtyLimit = limits.dirtyBytes();
    flushesWhenFull = Metric.FLUSHES_WHEN_FULL.counter(getMetricGroup());
    flushesAtCheckpoint = Metric.FLUSHES_AT_CHECKPOINT.counter(getMetricGroup());
    Metric.DIRTY_BYTES.gauge(getMetricGroup(), this::dirtyBytes);
    pending = new BitSet();
    ownGroups().forEach(pending::set);
  }

  private KeyGroupRange ownGroups() {
    return ((CheckpointableKeyedStateBackend<?>) getKeyedStateBackend()).getKeyGroupRange();
  }

  @Override
  public void processElement(StreamRecord<ChangeBlock> element) throws IOException {
    long start = System.nanoTime();
    ChangeBlock block = element.getValue();
    int group = groups.groupOfFlinkKey(block.key);
    buffers.get(block.input).add(group, block.changes);
    pending.set(group);
    if (!askedForLimit) {
      askedForLimit = true;
      dirtyLimit = DirtyLimit.get(getRuntimeContext(), dirtyLimit);
    }
    busySinceCheckpoint = true;
    if (dirtyBytes() > dirtyLimit) {
      flushesWhenFull.inc();
      buffers.forEach(InputBuffer::flush);
    }
    busyNanos.add(System.nanoTime() - start);
  }

  private long dirtyBytes() {
    return buffers.stream().mapToLong(InputBuffer::dirtyBytes).sum();
  }

  @Override
  protected void onEpochEnd(EpochEnd end) {
    if (end.kind() == EpochEnd.Kind.RESET) {
      ownGroups().forEach(this::clearBuffers);
      state.clear(ownGroups());
      ownGroups().forEach(pending::set);
      groupsDrained.resetLocal();
      endEpoch(end);
    } else if (end.kind() == EpochEnd.Kind.APPLY && stage.operator().waitsForCommit()) {
      endEpoch(end);
    } else {
      drainSlice(end);
    }
  }

  private void drainSlice(EpochEnd end) {
    long start = System.nanoTime();
    drainSome(end);
    busyNanos.add(System.nanoTime() - start);
  }

  private void drainSome(EpochEnd end) {
    long budget = limits.sliceChanges();
    while (budget > 0) {
      if (drain == null && pending.isEmpty()) {
        flushOperator();
        reportDrained(end, ownGroups().getEndKeyGroup() + 1);
        endEpoch(end);
        return;
      }
      busySinceCheckpoint = true;
      GroupDrain current = drain != null ? drain : startDrain(pending.nextSetBit(0));
      if (current == null) {
        break;
      }
      reportDrained(end, current.group());
      long drained = advance(current, budget);
      changesDrained.add(drained);
      budget -= drained;
    }
    mailbox.execute(() -> drainSlice(end), "drain");
  }

  /**
   * The count only rises, and is full once the first epoch that commits, a backfill, is through.
   */
  private void reportDrained(EpochEnd end, int nextGroup) {
    if (end.kind() == EpochEnd.Kind.COMMIT) {
      groupsDrained.add(
          Math.max(
              0,
              nextGroup - ownGroups().getStartKeyGroup() - groupsDrained.getLocalValuePrimitive()));
    }
  }

  /** Null when the slice went into preparing the key group's buffers. */
  private @Nullable GroupDrain startDrain(int group) {
    if (buffers.stream().anyMatch(buffer -> buffer.prepare(group))) {
      return null;
    }
    boolean hasEmptyKey = operator.alwaysHasEmptyKey() && group == groups.groupOf(new byte[0], 0);
    return new GroupDrain(
        group,
        area -> state.area(group, area),
        buffers.stream().map(buffer -> buffer.read(group)).toList(),
        this::sorter,
        codecs,
        spills.get(group, DONE_KEY),
        hasEmptyKey);
  }

  /** Processes at least one key, so that a drain that is kept has a last finished key. */
  private long advance(GroupDrain current, long budget) {
    long start = current.changesRead();
    drain = current;
    do {
      if (!current.nextKey()) {
        operator.endGroup(out);
        clearBuffers(current.group());
        pending.clear(current.group());

        drain = null;
        break;
      }
      operator.process(current, out);
    } while (current.changesRead() - start < budget);
    return current.changesRead() - start;
  }

  private void flushOperator() {
    operator.flush(out);
    out.flush();
  }

  private InputBuffer sorter(int number) {
    return sorters.computeIfAbsent(
        number, unused -> new LocalityProvider(spills, buffers.size() + number, limits.fanIn()));
  }

  private void clearBuffers(int group) {
    buffers.forEach(buffer -> buffer.clear(group));
    if (spills.get(group, DONE_KEY) != null) {
      spills.remove(group, DONE_KEY);
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    flushOperator();
    super.prepareSnapshotPreBarrier(checkpointId);
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    buffers.forEach(InputBuffer::flush);
    if (drain != null) {
      spills.put(drain.group(), DONE_KEY, drain.key());
    }
    askedForLimit = false;
    if (busySinceCheckpoint) {
      flushesAtCheckpoint.inc();
      state.flush();
    } else {
      state.release();
    }
    busySinceCheckpoint = false;
  }

  @Override
  public void close() throws Exception {
    if (operator != null) {
      operator.close();
    }
    super.close();
  }
}
