package dev.freshet.operators.stage;

import dev.freshet.operators.row.RowCodec;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/** A stored row, with how many copies of it there were before an epoch and are after it. */
@Internal
public final class RowCount {
  private final RowCodec codec;
  private final byte[] bytes;
  private final long before;
  private final long after;
  private @Nullable GenericRowData row;

  RowCount(RowCodec codec, byte[] bytes, long before, long after) {
    this.codec = codec;
    this.bytes = bytes;
    this.before = before;
    this.after = after;
  }

  public byte[] bytes() {
    return bytes;
  }

  public long before() {
    return before;
  }

  public long after() {
    return after;
  }

  public boolean changed() {
    return before != after;
  }

  public GenericRowData row() {
    if (row == null) {
      row = codec.decode(bytes);
    }
    return row;
  }
}
