package dev.freshet.operators.change;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * Changes, one at a time: an encoded row and its signed weight. The row is a stretch of an array
 * that nobody writes to again, so a caller may keep it, and most rows are never copied.
 */
@Internal
public abstract class ChangeCursor {
  private byte[] array = new byte[0];
  private int start;
  private int end;
  private long weight;

  /** Moves to the next change, or returns false at the end. */
  public abstract boolean next();

  protected final void moveTo(byte[] rows, int from, int to, long rowWeight) {
    array = rows;
    start = from;
    end = to;
    weight = rowWeight;
  }

  protected final void moveTo(ChangeCursor other, long rowWeight) {
    moveTo(other.array, other.start, other.end, rowWeight);
  }

  public final byte[] array() {
    return array;
  }

  public final int start() {
    return start;
  }

  public final int end() {
    return end;
  }

  public final long weight() {
    return weight;
  }

  /** The row in an array of its own. */
  public final byte[] row() {
    if (end - start < array.length) {
      moveTo(Arrays.copyOfRange(array, start, end), 0, end - start, weight);
    }
    return array;
  }

  public final int compareRows(ChangeCursor other) {
    return Arrays.compareUnsigned(array, start, end, other.array, other.start, other.end);
  }

  /** Zero if the row starts with the key. No key is the start of another. */
  public final int compareToKey(byte[] key) {
    int length = Math.min(key.length, end - start);
    // Keys are short, and for those this is faster than the methods of Arrays.
    for (int i = 0; i < length; i++) {
      if (array[start + i] != key[i]) {
        return Byte.compareUnsigned(array[start + i], key[i]);
      }
    }
    return length - key.length;
  }
}
