package dev.freshet.operators.aggregate;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.stage.BrokenState;
import dev.freshet.operators.state.OrderedState;
import java.util.Arrays;

/**
 * A place among one group's ordered values, with the number of rows before it. A change moves a
 * median by a row or so, which is then found by walking from here.
 */
final class Bookmark {
  /** A smaller group is counted again each time, which spares it an entry in state. */
  private static final long LEAST_ROWS = 16;

  private final OrderedState state;
  private final byte[] prefix;
  private final byte[] ownKey;
  private final boolean wasStored;

  /** The key need not be that of an entry. */
  private byte[] key;

  private long before;
  private long rows;

  /** The values' keys start with the prefix, and the bookmark's own key does not. */
  Bookmark(OrderedState state, byte[] prefix, byte[] ownKey) {
    this.state = state;
    this.prefix = prefix;
    this.ownKey = ownKey;
    byte[] stored = state.get(ownKey);
    wasStored = stored != null;
    key = prefix;
    if (stored != null) {
      ByteSource in = new ByteSource(stored);
      rows = in.getVarint();
      before = in.getVarint();
      key = in.getSized();
    } else {
      for (ChangeCursor values = state.scan(prefix); values.next(); ) {
        rows += values.weight();
      }
    }
  }

  long rows() {
    return rows;
  }

  /** Where it is. */
  long place() {
    return before;
  }

  /** To be told of each change to the values. */
  void add(byte[] entry, long weight) {
    rows += weight;
    before += Arrays.compareUnsigned(entry, key) < 0 ? weight : 0;
  }

  /** Moves to the entry of the row at a place, or at the nearer end, and returns its key. */
  byte[] moveTo(long wanted) {
    long place = Math.max(0, Math.min(wanted, rows - 1));
    while (before > place) {
      key = requireNonNull(state.keyBefore(key));
      before -= state.count(key);
    }
    for (ChangeCursor values = state.scan(prefix, key); values.next(); ) {
      if (before + values.weight() > place) {
        key = values.row();
        return key;
      }
      before += values.weight();
    }
    throw new BrokenState();
  }

  void save() {
    if (rows >= LEAST_ROWS) {
      state.put(ownKey, new ByteSink().putVarint(rows).putVarint(before).putSized(key));
    } else if (wasStored) {
      state.remove(ownKey);
    }
  }
}
