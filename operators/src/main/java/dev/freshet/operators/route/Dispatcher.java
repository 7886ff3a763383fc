package dev.freshet.operators.route;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.change.EpochEnd;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.change.Metric;
import dev.freshet.operators.change.QuietTask;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Sends the source's batches down their routes. It is chained to the source, so they are not
 * copied.
 */
@Internal
public final class Dispatcher extends RoutingOperator<Dispatcher.Changes> {
  /**
   * Weighted rows for one route.
   *
   * @param rowsRead how many rows were read to find them
   */
  public record Changes(int route, Batch rows, long rowsRead) {}

  private final List<Route> routes;
  private transient List<Consumer<Batch>> sinks;
  private transient LongCounter rowsRead;
  private transient org.apache.flink.metrics.Counter rowsIn;

  public Dispatcher(List<Route> routes) {
    this.routes = routes;
  }

  @Override
  public void open() {
    QuietTask.sampleSeldom(getContainingTask());
    Outlet outlet =
        openOutlet(
            new KeyGroups(getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks()));
    sinks = routes.stream().map(route -> route.open(outlet)).toList();
    rowsIn = Metric.ROWS_IN.counter(getMetricGroup());
    rowsRead = Counter.ROWS_READ.in(getRuntimeContext());
  }

  @Override
  public void processElement(StreamRecord<Changes> element) {
    Changes changes = element.getValue();
    rowsRead.add(changes.rowsRead());
    rowsIn.inc(changes.rowsRead());
    if (changes.rows().size > 0) {
      sinks.get(changes.route()).accept(changes.rows());
    }
  }

  @Override
  protected void onEpochEnd(EpochEnd end) {
    endEpoch(end);
  }
}
