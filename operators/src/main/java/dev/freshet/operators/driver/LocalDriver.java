package dev.freshet.operators.driver;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.engine.BatchSink;
import dev.freshet.operators.engine.Downstream;
import dev.freshet.operators.engine.Execution;
import dev.freshet.operators.engine.Lanes;
import dev.freshet.operators.engine.Step;
import dev.freshet.operators.spill.MemoryGrant;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.AccumulatorHelper;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.functions.util.RuntimeUDFContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.util.OptionalFailure;
import org.jspecify.annotations.Nullable;

/** Runs a plan once, on threads of this process. It leans on Flink's {@link RuntimeUDFContext}. */
@Internal
public final class LocalDriver {
  /** The first rows all go to one sink, so that a small result is one file. */
  private static final long ROWS_FOR_ONE_SINK = 100_000;

  private final Lanes lanes;
  private final MemoryGrant memory;
  private final Path folder;
  private final ClassLoader classLoader;
  private final ExecutionConfig settings;
  private final List<Map<String, Accumulator<?, ?>>> accumulators = new CopyOnWriteArrayList<>();

  /** The configuration names the folder for spills, and has the parameters of users' functions. */
  public LocalDriver(int threads, long memoryBytes, Configuration config, ClassLoader classLoader) {
    this.lanes = new Lanes(threads);
    this.memory = new MemoryGrant(memoryBytes);
    this.folder = Path.of(ConfigurationUtils.parseTempDirectories(config)[0]);
    this.classLoader = classLoader;
    this.settings = new ExecutionConfig(config);
  }

  /** Rows that the plan has sorted as a whole all come in lane 0, in their order. */
  public void run(Step plan, Downstream out) {
    List<RuntimeContext> contexts = Stream.generate(this::newContext).limit(lanes.count()).toList();
    try (Execution execution = new Execution(lanes, contexts, memory, folder)) {
      execution.run(plan, out);
    }
  }

  /** Each lane writes to a sink of its own, from the start if the lanes' rows must stay apart. */
  public void write(Step plan, Supplier<? extends BatchSink> sinks, boolean keepsLanesApart) {
    List<Writer> writers = Stream.generate(() -> new Writer(sinks)).limit(lanes.count()).toList();
    AtomicLong rowsSoFar = new AtomicLong(keepsLanesApart ? ROWS_FOR_ONE_SINK : 0);
    try {
      run(
          plan,
          (lane, rows) ->
              writers
                  .get(rowsSoFar.addAndGet(rows.size) <= ROWS_FOR_ONE_SINK ? 0 : lane)
                  .add(rows));
      List<Writer> used = writers.stream().filter(writer -> writer.sink != null).toList();
      lanes.forEach(used.size(), (lane, number) -> used.get(number).finish());
    } finally {
      writers.forEach(Writer::close);
    }
  }

  private final class Writer {
    private final Supplier<? extends BatchSink> sinks;
    private final RuntimeContext context = newContext();
    private @Nullable BatchSink sink;

    Writer(Supplier<? extends BatchSink> sinks) {
      this.sinks = sinks;
    }

    synchronized void add(Batch rows) {
      if (sink == null) {
        sink = sinks.get();
        sink.open(context);
      }
      sink.accept(rows);
    }

    void finish() {
      requireNonNull(sink).finish(context);
    }

    void close() {
      if (sink != null) {
        sink.close();
      }
    }
  }

  /** Makes the run end soon with a {@link CancellationException}. Any thread may call it. */
  public void cancel() {
    lanes.cancel();
  }

  /** A counter so far. Any thread may ask. */
  public long count(Counter counter) {
    return accumulators.stream().mapToLong(counter::soFarIn).sum();
  }

  /** What a job's accumulators would be, once the run has ended. */
  public Map<String, Object> accumulators() {
    Map<String, OptionalFailure<Accumulator<?, ?>>> all = new HashMap<>();
    accumulators.forEach(lane -> AccumulatorHelper.mergeInto(all, lane));
    return all.entrySet().stream()
        .collect(
            Collectors.toMap(
                Map.Entry::getKey, entry -> entry.getValue().getUnchecked().getLocalValue()));
  }

  private RuntimeContext newContext() {
    Map<String, Accumulator<?, ?>> own = new ConcurrentHashMap<>();
    accumulators.add(own);
    return contextOf(classLoader, settings, own);
  }

  /** What generated code needs to run outside a task. */
  public static RuntimeContext contextOf(
      ClassLoader classLoader, ExecutionConfig settings, Map<String, Accumulator<?, ?>> own) {
    return new RuntimeUDFContext(
        new TaskInfoImpl("local", 1, 0, 1, 0),
        classLoader,
        settings,
        Map.of(),
        own,
        UnregisteredMetricsGroup.createOperatorMetricGroup());
  }
}
