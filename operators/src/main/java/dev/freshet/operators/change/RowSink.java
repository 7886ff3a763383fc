package dev.freshet.operators.change;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** Takes changes as rows. The caller may reuse a row once the call returns. */
@FunctionalInterface
@Internal
public interface RowSink {
  void accept(RowData row, long weight);
}
