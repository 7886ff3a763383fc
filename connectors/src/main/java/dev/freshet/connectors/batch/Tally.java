package dev.freshet.connectors.batch;

import dev.freshet.operators.change.Counter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/** Counts the rows that a batch job adds and removes. Each row's last column is its weight. */
@Internal
public class Tally extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<RowData, Void> {
  private transient LongCounter added;
  private transient LongCounter removed;

  @Override
  public void open() throws Exception {
    added = Counter.ROWS_ADDED.in(getRuntimeContext());
    removed = Counter.ROWS_REMOVED.in(getRuntimeContext());
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    count(weightOf(element.getValue()));
  }

  protected static long weightOf(RowData row) {
    return row.getLong(row.getArity() - 1);
  }

  protected final void count(long weight) {
    (weight > 0 ? added : removed).add(Math.abs(weight));
  }
}
