package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.RowCodec;
import org.jspecify.annotations.Nullable;

/**
 * Sorted changes, one key at a time. It ends at each change of key, and goes on when given the
 * next.
 */
final class KeyCursor extends ChangeCursor {
  private final ChangeCursor sorted;
  private final RowCodec codec;
  private byte[] key = new byte[0];
  private boolean ahead;
  private boolean hasMore;
  private long read;

  KeyCursor(ChangeCursor sorted, RowCodec codec) {
    this.sorted = sorted;
    this.codec = codec;
    this.ahead = sorted.next();
  }

  /** The lesser of the given key and the next one here. */
  byte @Nullable [] least(byte @Nullable [] other) {
    return ahead && (other == null || sorted.compareToKey(other) < 0)
        ? codec.keyOf(sorted.array(), sorted.start(), sorted.end())
        : other;
  }

  void skipThrough(byte[] done) {
    while (ahead && sorted.compareToKey(done) <= 0) {
      ahead = sorted.next();
    }
  }

  void beginKey(byte[] next) {
    key = next;
    hasMore = ahead && sorted.compareToKey(key) == 0;
  }

  /** Whether the present key has changes left. */
  boolean hasMore() {
    return hasMore;
  }

  long changesRead() {
    return read;
  }

  @Override
  public boolean next() {
    if (!hasMore) {
      return false;
    }
    moveTo(sorted, sorted.weight());
    ahead = sorted.next();
    hasMore = ahead && sorted.compareToKey(key) == 0;
    read++;
    return true;
  }
}
