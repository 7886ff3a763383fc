package dev.freshet.operators.route;

import dev.freshet.operators.change.Counter;
import dev.freshet.operators.change.EpochEnd;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.change.Metric;
import dev.freshet.operators.change.RowSink;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Sends the source's records down their routes. A record is a row of {@link #recordType}: the
 * number of a route, a weight, and for each route a nested row, of which only that route's is set.
 */
@Internal
public final class Dispatcher extends RoutingOperator<RowData> {
  private static final int HEADER = 2;

  private final List<Route> routes;
  private final int[] widths;
  private transient RowSink[] sinks;
  private transient LongCounter rowsRead;
  private transient org.apache.flink.metrics.Counter rowsIn;

  public Dispatcher(List<Route> routes, List<RowType> types) {
    this.routes = routes;
    this.widths = types.stream().mapToInt(RowType::getFieldCount).toArray();
  }

  public static RowType recordType(List<RowType> types) {
    return RowType.of(
        Stream.<LogicalType>concat(
                Stream.of(new IntType(), new BigIntType()),
                types.stream().map(type -> type.copy(true)))
            .toArray(LogicalType[]::new));
  }

  public static RowData record(int routeCount, int route, RowData row, long weight) {
    GenericRowData record = new GenericRowData(HEADER + routeCount);
    record.setField(0, route);
    record.setField(1, weight);
    record.setField(HEADER + route, row);
    return record;
  }

  @Override
  public void open() {
    Outlet outlet =
        openOutlet(
            new KeyGroups(getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks()));
    sinks = routes.stream().map(route -> route.open(outlet)).toArray(RowSink[]::new);
    rowsIn = Metric.ROWS_IN.counter(getMetricGroup());
    rowsRead = Counter.ROWS_READ.in(getRuntimeContext());
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    RowData record = element.getValue();
    int route = record.getInt(0);
    rowsRead.add(1L);
    rowsIn.inc();
    sinks[route].accept(record.getRow(HEADER + route, widths[route]), record.getLong(1));
  }

  @Override
  protected void onEpochEnd(EpochEnd end) {
    endEpoch(end);
  }
}
