package dev.freshet.operators.engine;

import dev.freshet.operators.change.Counter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongMaximum;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.types.logical.RowType;

/**
 * Counts what a step gives, reads and takes, in the run's accumulators. What it reads and its time
 * include those of its inputs in the same task, and not those of the steps above it.
 */
@Internal
public record Measured(int number, Step step) implements Step {
  @Override
  public RowType type() {
    return step.type();
  }

  @Override
  public List<Step> inputs() {
    return List.of(step);
  }

  @Override
  public void run(Execution execution, KeyFilters filters, Downstream out) {
    LongAdder rows = new LongAdder();
    AtomicLongArray nanosAbove = new AtomicLongArray(execution.lanes().count());
    long rowsRead = soFar(Counter.ROWS_READ, execution);
    long bytesRead = soFar(Counter.BYTES_READ, execution);
    long start = System.nanoTime();
    execution.run(
        step,
        filters,
        (lane, batch) -> {
          rows.add(batch.size);
          long handedOn = System.nanoTime();
          out.accept(lane, batch);
          nanosAbove.addAndGet(lane, System.nanoTime() - handedOn);
        });
    long nanos =
        System.nanoTime()
            - start
            - IntStream.range(0, nanosAbove.length()).mapToLong(nanosAbove::get).max().orElse(0);
    RuntimeContext context = execution.context(0);
    context.getLongCounter(key(number, "rows")).add(rows.sum());
    context
        .getLongCounter(key(number, "rows_read"))
        .add(soFar(Counter.ROWS_READ, execution) - rowsRead);
    context
        .getLongCounter(key(number, "bytes_read"))
        .add(soFar(Counter.BYTES_READ, execution) - bytesRead);
    if (context.getAccumulator(key(number, "nanos")) == null) {
      context.addAccumulator(key(number, "nanos"), new LongMaximum());
    }
    context.<Long, Long>getAccumulator(key(number, "nanos")).add(nanos);
  }

  private static long soFar(Counter counter, Execution execution) {
    return IntStream.range(0, execution.lanes().count())
        .mapToLong(lane -> counter.in(execution.context(lane)).getLocalValuePrimitive())
        .sum();
  }

  private static String key(int number, String what) {
    return "freshet.step." + number + "." + what;
  }

  /** The figures of the step with that number. Empty if it did not run. */
  public static Optional<String> describe(int number, Map<String, Object> accumulators) {
    return Optional.ofNullable(accumulators.get(key(number, "nanos")))
        .map(
            nanos ->
                String.format(
                    Locale.ROOT,
                    "rows=%d, rows_read=%d, bytes_read=%d, ms=%.1f",
                    (Long) accumulators.get(key(number, "rows")),
                    (Long) accumulators.get(key(number, "rows_read")),
                    (Long) accumulators.get(key(number, "bytes_read")),
                    (Long) nanos / 1e6));
  }
}
