package dev.freshet.planner.inprocess;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ValueCodec;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;

/** Some columns of a row as bytes, which are equal where a join or a grouping takes them to be. */
final class KeyBytes {
  private final int[] columns;
  private final ValueCodec[] codecs;
  private final ByteSink encoded = new ByteSink();

  KeyBytes(RowType type, List<Integer> columns) {
    this.columns = columns.stream().mapToInt(Integer::intValue).toArray();
    this.codecs =
        columns.stream()
            .map(column -> new ValueCodec(type.getTypeAt(column), false, false))
            .toArray(ValueCodec[]::new);
  }

  ByteBuffer of(GenericRowData row) {
    encoded.clear();
    for (int i = 0; i < columns.length; i++) {
      codecs[i].write(row.getField(columns[i]), encoded);
    }
    return ByteBuffer.wrap(encoded.toArray());
  }
}
