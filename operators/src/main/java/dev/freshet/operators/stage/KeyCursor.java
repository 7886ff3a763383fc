package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.RowCodec;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Sorted changes, one key at a time. It ends at each change of key, and goes on when given the
 * next.
 */
final class KeyCursor implements ChangeCursor {
  private final ChangeCursor sorted;
  private final RowCodec codec;
  private byte[] key = new byte[0];
  private boolean ahead;
  private byte[] row = new byte[0];
  private long weight;
  private long read;

  KeyCursor(ChangeCursor sorted, RowCodec codec) {
    this.sorted = sorted;
    this.codec = codec;
    this.ahead = sorted.next();
  }

  /** The lesser of the given key and the next one here. */
  byte @Nullable [] least(byte @Nullable [] other) {
    // Keys are prefix-free, so a row compares with another row's key as its own key would.
    return ahead && (other == null || Arrays.compareUnsigned(sorted.row(), other) < 0)
        ? codec.keyOf(sorted.row())
        : other;
  }

  void skipThrough(byte[] done) {
    while (ahead && Arrays.compareUnsigned(codec.keyOf(sorted.row()), done) <= 0) {
      ahead = sorted.next();
    }
  }

  void moveTo(byte[] next) {
    key = next;
  }

  /** Whether the present key has changes left. */
  boolean hasMore() {
    return ahead && RowCodec.hasKey(sorted.row(), key);
  }

  long changesRead() {
    return read;
  }

  @Override
  public boolean next() {
    if (!hasMore()) {
      return false;
    }
    row = sorted.row();
    weight = sorted.weight();
    ahead = sorted.next();
    read++;
    return true;
  }

  @Override
  public byte[] row() {
    return row;
  }

  @Override
  public long weight() {
    return weight;
  }
}
