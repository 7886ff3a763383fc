package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.RowCodec;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/** A stored row, with how many copies of it there were before an epoch and are after it. */
@Internal
public final class RowCount {
  private final RowCodec codec;
  private byte[] array;
  private int start;
  private int end;
  private final long before;
  private final long after;
  private @Nullable GenericRowData row;

  /** For the cursor's present row. */
  public RowCount(RowCodec codec, ChangeCursor at, long before, long after) {
    this.codec = codec;
    this.array = at.array();
    this.start = at.start();
    this.end = at.end();
    this.before = before;
    this.after = after;
  }

  public byte[] bytes() {
    if (length() < array.length) {
      array = Arrays.copyOfRange(array, start, end);
      start = 0;
      end = array.length;
    }
    return array;
  }

  /** An array that holds the row's bytes from {@link #start} on. */
  public byte[] array() {
    return array;
  }

  public int start() {
    return start;
  }

  public int length() {
    return end - start;
  }

  int compareBytes(RowCount other) {
    return Arrays.compareUnsigned(array, start, end, other.array, other.start, other.end);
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
      row = codec.decode(array, start);
    }
    return row;
  }
}
