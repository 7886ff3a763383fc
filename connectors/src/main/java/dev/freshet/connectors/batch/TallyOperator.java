package dev.freshet.connectors.batch;

import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/** Ends a Flink batch job in a {@link Tally}. */
@Internal
public final class TallyOperator extends AbstractStreamOperator<Void>
    implements OneInputStreamOperator<RowData, Void>, BoundedOneInput {
  private final Tally tally;

  public TallyOperator(Tally tally) {
    this.tally = tally;
  }

  @Override
  public void open() {
    tally.open(getRuntimeContext());
  }

  @Override
  public void processElement(StreamRecord<RowData> element) {
    tally.accept(element.getValue());
  }

  @Override
  public void endInput() {
    tally.finish(getRuntimeContext());
  }

  @Override
  public void close() throws Exception {
    tally.close();
    super.close();
  }
}
