package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Types;

/**
 * Two reads of the same rows in step: the INT96 timestamps of Spark and Hive, which only the scan
 * decodes, and the other columns, of which some need Iceberg's row reader.
 */
final class Int96Rows implements ChangedRows {
  private static final int BATCH_ROWS = 1024;

  private final ChangedRows others;
  private final ChangedBatches times;
  private final BatchRow time;
  private final JoinedRowData both = new JoinedRowData();
  private final ProjectedRowData ordered;
  private Batch batch = new Batch(0);
  private int next;

  Int96Rows(Schema all, Schema ofOthers, ChangedRows others, Schema ofTimes, ChangedBatches times) {
    this.others = others;
    this.times = times;
    this.time = new BatchRow(FlinkSchemaUtil.convert(ofTimes));
    List<Types.NestedField> joined =
        Stream.concat(ofOthers.columns().stream(), ofTimes.columns().stream()).toList();
    this.ordered =
        ProjectedRowData.from(all.columns().stream().mapToInt(joined::indexOf).toArray());
  }

  @Override
  public boolean next() {
    if (!others.next()) {
      return false;
    }
    while (next == batch.size) {
      batch = requireNonNull(times.next(BATCH_ROWS), "its INT96 columns end early");
      next = 0;
    }
    ordered.replaceRow(both.replace(others.row(), time.at(batch, next++)));
    return true;
  }

  @Override
  public RowData row() {
    return ordered;
  }

  @Override
  public long weight() {
    return others.weight();
  }

  @Override
  public void close() throws IOException {
    try (times) {
      others.close();
    }
  }
}
