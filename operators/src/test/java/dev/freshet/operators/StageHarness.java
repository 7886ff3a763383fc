package dev.freshet.operators;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.change.EpochEnd;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.route.Route;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.PlacedStage;
import dev.freshet.operators.stage.RunOperator;
import dev.freshet.operators.stage.Stage;
import dev.freshet.operators.stage.StageOperator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.util.AbstractStreamOperatorTestHarness;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Checks an operator against recomputation, on RocksDB. It sends random epochs of changes, and in
 * each one restores from a checkpoint twice: amid the input and amid the drain, at a random
 * parallelism. Pages, buffers and slices are tiny, so that everything splits and spills.
 */
public final class StageHarness implements AutoCloseable {
  /** The type of every input: a key and two values. */
  public static final RowType INPUT = RowType.of(new IntType(), new IntType(), new IntType());

  private static final int KEY_GROUPS = 4;
  private static final Stage.Limits LIMITS = new Stage.Limits(120, 1024, 64, 2, 5);

  /** The result that a test expects, from the rows of each input. */
  public interface Definition
      extends Function<List<List<List<Integer>>>, List<? extends List<?>>> {}

  private final Random random;
  private final Stage stage;
  private final Stage.Limits limits;
  private final RowCodec output;
  private final KeyGroups groups = new KeyGroups(KEY_GROUPS);
  private final List<KeyedOneInputStreamOperatorTestHarness<Integer, ChangeBlock, ChangeBlock>>
      tasks = new ArrayList<>();
  private final Map<List<?>, Long> emitted = new HashMap<>();
  private Map<List<?>, Long> before = Map.of();
  private long stateReads;
  private long stateBytesWritten;
  private int ended;
  private long checkpoint;

  private StageHarness(
      RunOperator.Factory operator, RowType outputType, boolean provided, long seed)
      throws Exception {
    this(operator, outputType, provided, seed, LIMITS);
  }

  private StageHarness(
      RunOperator.Factory operator,
      RowType outputType,
      boolean provided,
      long seed,
      Stage.Limits limits)
      throws Exception {
    this.limits = limits;
    Layout layout = Layout.of(outputType, List.of(), List.of());
    random = new Random(seed);
    output = new RowCodec(layout);
    stage =
        new Stage(
            operator,
            Collections.nCopies(operator.layouts().size(), provided),
            outputType,
            new Route.Edge(1, 0, layout));
    start(null);
  }

  public static void check(RunOperator.Factory operator, RowType outputType, Definition definition)
      throws Exception {
    for (int seed = 0; seed < 2; seed++) {
      try (StageHarness harness = new StageHarness(operator, outputType, seed == 0, seed)) {
        harness.run(
            definition,
            6,
            random -> Arrays.asList(value(random, 5), value(random, 6), value(random, 3)),
            40);
      }
    }
  }

  /** The first input has one key, whose changes do not fit in memory. */
  public static void checkHotKey(
      RunOperator.Factory operator, RowType outputType, Definition definition) throws Exception {
    try (StageHarness harness = new StageHarness(operator, outputType, true, 7)) {
      harness.run(
          definition, 3, random -> List.of(1, random.nextInt(6), random.nextInt(1_000_000)), 6000);
    }
  }

  /**
   * The first input has one long key, which then changes only near its end, and at last loses all
   * its rows. Returns how often each epoch has read state.
   */
  public static List<Long> checkLongKey(
      RunOperator.Factory operator, RowType outputType, Definition definition) throws Exception {
    try (StageHarness harness = new StageHarness(operator, outputType, true, 11)) {
      Random random = harness.random;
      List<List<Integer>> rows = new ArrayList<>();
      List<Long> reads = new ArrayList<>();
      for (int epoch = 1, end = 1500; epoch <= 6; epoch++, end += 15) {
        List<Change> changes = new ArrayList<>();
        rows.sort(Comparator.comparing(row -> row.get(1)));
        for (int i = epoch == 6 ? rows.size() : Math.min(rows.size(), 4); i > 0; i--) {
          changes.add(
              new Change(
                  0, rows.remove(rows.size() - 1 - random.nextInt(Math.min(rows.size(), 80))), -1));
        }
        for (int i = epoch == 1 ? 2000 : epoch == 6 ? 0 : 30; i > 0; i--) {
          rows.add(
              Arrays.asList(
                  1,
                  end - random.nextInt(epoch == 1 ? end : 60),
                  random.nextInt(3) == 0 ? null : random.nextInt(5000)));
          changes.add(new Change(0, rows.get(rows.size() - 1), 1));
        }
        harness.stateReads = 0;
        harness.checkEpoch(epoch, changes, definition.apply(List.of(rows)));
        harness.restore();
        reads.add(harness.stateReads);
      }
      return reads;
    }
  }

  /**
   * Takes the inputs through the given contents, in pages that hold many rows. Returns the bytes of
   * state that each epoch has written.
   */
  public static List<Long> checkContents(
      RunOperator.Factory operator,
      RowType outputType,
      Definition definition,
      List<List<List<List<Integer>>>> epochs)
      throws Exception {
    Stage.Limits limits = new Stage.Limits(1 << 20, 64 << 10, 1 << 10, 8, 20);
    try (StageHarness harness = new StageHarness(operator, outputType, true, 13, limits)) {
      List<Long> written = new ArrayList<>();
      for (int epoch = 0; epoch < epochs.size(); epoch++) {
        List<Change> changes = new ArrayList<>();
        for (int i = 0; i < epochs.get(epoch).size(); i++) {
          int input = i;
          Map<List<Integer>, Long> net = new HashMap<>();
          epochs.get(epoch).get(input).forEach(row -> net.merge(row, 1L, Long::sum));
          if (epoch > 0) {
            epochs.get(epoch - 1).get(input).forEach(row -> net.merge(row, -1L, Long::sum));
          }
          net.values().removeIf(weight -> weight == 0);
          net.forEach((row, weight) -> changes.add(new Change(input, row, weight)));
        }
        harness.stateBytesWritten = 0;
        harness.checkEpoch(epoch + 1, changes, definition.apply(epochs.get(epoch)));
        harness.restore();
        written.add(harness.stateBytesWritten);
      }
      return written;
    }
  }

  private static Integer value(Random random, int bound) {
    return random.nextInt(8) == 0 ? null : random.nextInt(bound);
  }

  private record Change(int input, List<Integer> row, long weight) {}

  private void run(
      Definition definition, int epochs, Function<Random, List<Integer>> newRow, int rowsPerEpoch)
      throws Exception {
    List<List<List<Integer>>> inputs =
        stage.provided().stream().<List<List<Integer>>>map(unused -> new ArrayList<>()).toList();
    for (int epoch = 1; epoch <= epochs; epoch++) {
      List<Change> changes = new ArrayList<>();
      for (int input = 0; input < inputs.size(); input++) {
        // The last epoch empties every input, and the one before leaves one of two alone.
        if (epoch == epochs - 1 && input == 1) {
          continue;
        }
        List<List<Integer>> rows = inputs.get(input);
        for (int i = 0; i < (input == 0 ? rowsPerEpoch : 12); i++) {
          rows.add(newRow.apply(random));
          changes.add(new Change(input, rows.get(rows.size() - 1), 1));
        }
        Collections.shuffle(rows, random);
        for (int i = epoch == epochs ? rows.size() : rows.size() / (input == 0 ? 5 : 2);
            i > 0;
            i--) {
          changes.add(new Change(input, rows.remove(rows.size() - 1), -1));
        }
      }
      Collections.shuffle(changes, random);
      checkEpoch(epoch, changes, definition.apply(inputs));
    }
  }

  private void checkEpoch(int epoch, List<Change> changes, List<? extends List<?>> result)
      throws Exception {
    runEpoch(epoch, changes);

    Map<List<?>, Long> after = new HashMap<>();
    result.forEach(row -> after.merge(new ArrayList<>(row), 1L, Long::sum));
    Map<List<?>, Long> expected = new HashMap<>(after);
    before.forEach((row, count) -> expected.merge(row, -count, Long::sum));
    expected.values().removeIf(weight -> weight == 0);
    for (List<?> row : emitted.keySet()) {
      assertThat(before.containsKey(row) || after.containsKey(row))
          .as("%s is of the old result or the new", row)
          .isTrue();
    }
    emitted.values().removeIf(weight -> weight == 0);
    assertThat(emitted).as("epoch %d", epoch).isEqualTo(expected);
    emitted.clear();
    before = after;
  }

  private void runEpoch(int epoch, List<Change> changes) throws Exception {
    int cut = random.nextInt(changes.size());
    send(changes.subList(0, cut));
    restore();
    send(changes.subList(cut, changes.size()));
    Watermark end = new Watermark(new EpochEnd(epoch, EpochEnd.Kind.APPLY).toWatermark());
    for (var task : tasks) {
      task.processWatermark(Watermark.MAX_WATERMARK);
      task.processWatermark(end);
    }
    for (int slices = random.nextInt(6); slices > 0; slices--) {
      runSlices();
    }
    restore();
    for (var task : tasks) {
      task.processWatermark(end);
    }
    while (runSlices()) {
      collect();
    }
    collect();
    assertThat(ended).isEqualTo(tasks.size());
  }

  private void send(List<Change> changes) throws Exception {
    List<RowCodec> codecs = stage.operator().layouts().stream().map(RowCodec::new).toList();
    for (Change change : changes) {
      ByteSink row = new ByteSink();
      int distributed =
          codecs.get(change.input()).encode(GenericRowData.of(change.row().toArray()), row);
      int group = groups.groupOf(row.array(), distributed);
      ByteSink bytes = new ByteSink();
      ChangeBlock.append(row.array(), 0, row.size(), change.weight(), bytes);
      ChangeBlock block = new ChangeBlock();
      block.input = change.input();
      block.key = groups.flinkKey(group);
      block.changes = bytes.toArray();
      tasks
          .get(
              KeyGroupRangeAssignment.computeOperatorIndexForKeyGroup(
                  KEY_GROUPS, tasks.size(), group))
          .processElement(block, 0);
    }
  }

  private boolean runSlices() {
    boolean ran = false;
    for (var task : tasks) {
      ran |=
          task.getOperator()
              .getContainingTask()
              .getMailboxExecutorFactory()
              .createExecutor(-1)
              .tryYield();
    }
    return ran;
  }

  private void collect() {
    for (var task : tasks) {
      for (ChangeBlock block : task.extractOutputValues()) {
        for (ChangeCursor rows = ChangeBlock.read(List.of(block.changes).iterator());
            rows.next(); ) {
          GenericRowData row = output.decode(rows.row());
          emitted.merge(
              IntStream.range(0, row.getArity()).mapToObj(row::getField).toList(),
              rows.weight(),
              Long::sum);
        }
      }
      ended += (int) task.getOutput().stream().filter(Watermark.class::isInstance).count();
      task.getOutput().clear();
    }
  }

  private void restore() throws Exception {
    checkpoint++;
    List<OperatorSubtaskState> parts = new ArrayList<>();
    for (var task : tasks) {
      task.prepareSnapshotPreBarrier(checkpoint);
      parts.add(task.snapshot(checkpoint, 0));
    }
    collect();
    int parallelism = tasks.size();
    close();
    OperatorSubtaskState all =
        AbstractStreamOperatorTestHarness.repackageState(
            parts.toArray(OperatorSubtaskState[]::new));
    start(
        (count, index) ->
            AbstractStreamOperatorTestHarness.repartitionOperatorState(
                all, KEY_GROUPS, parallelism, count, index));
  }

  private void start(BiFunction<Integer, Integer, OperatorSubtaskState> state) throws Exception {
    ended = 0;
    int parallelism = 1 + random.nextInt(2);
    for (int index = 0; index < parallelism; index++) {
      var task =
          new KeyedOneInputStreamOperatorTestHarness<Integer, ChangeBlock, ChangeBlock>(
              new StageOperator(List.of(new PlacedStage(stage, 0, null, null)), limits),
              block -> block.key,
              BasicTypeInfo.INT_TYPE_INFO,
              KEY_GROUPS,
              parallelism,
              index);
      task.setStateBackend(new org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend(false));
      task.setup(
          TypeInformation.of(ChangeBlock.class).createSerializer(new SerializerConfigImpl()));
      if (state != null) {
        task.initializeState(state.apply(parallelism, index));
      }
      task.open();
      tasks.add(task);
    }
  }

  @Override
  public void close() throws Exception {
    for (var task : tasks) {
      stateReads += Counter.STATE_READS.in(task.getOperator().getRuntimeContext()).getLocalValue();
      stateBytesWritten +=
          Counter.STATE_BYTES_WRITTEN.in(task.getOperator().getRuntimeContext()).getLocalValue();
      task.close();
    }
    tasks.clear();
  }

  /** The rows of each value of the first column, which may be null. */
  public static Collection<List<List<Integer>>> byKey(List<List<Integer>> rows) {
    return rows.stream()
        .collect(Collectors.groupingBy(row -> Optional.ofNullable(row.get(0))))
        .values();
  }

  public static List<Object> concat(List<?> left, Object... right) {
    List<Object> row = new ArrayList<>(left);
    row.addAll(Arrays.asList(right));
    return row;
  }

  /** The input's type, followed by more columns. */
  public static RowType inputAnd(LogicalType... more) {
    return RowType.of(
        Stream.concat(INPUT.getChildren().stream(), Stream.of(more)).toArray(LogicalType[]::new));
  }
}
