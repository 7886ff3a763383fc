package dev.freshet.operators.window;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.KeyRows;
import dev.freshet.operators.stage.RowCount;
import dev.freshet.operators.state.OrderedState;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Places in one long partition from which its window functions can be computed, so that a change
 * near its end does not cost the rows before. A mark lies between two groups of peers, and holds
 * the {@link Prefix} of the rows before it. The partition's key stands for its start.
 *
 * <pre>
 * start ...... mark ...... mark ...... first change ...... end
 *              └ read from here  └ results may change from here
 * </pre>
 *
 * Each of the two stretches is as long as the functions {@link Reach reach}. In the first, a pass
 * gives wrong values, but the same ones before and after the change.
 */
final class Marks {
  static final int ROWS_BETWEEN = 64;

  private final WindowOperator.Spec spec;
  private final RowCodec codec;
  private final OrderedState state;
  private final KeyRows rows;
  private final byte[] key;

  Marks(WindowOperator.Spec spec, RowCodec codec, OrderedState state, KeyRows rows, byte[] key) {
    this.spec = spec;
    this.codec = codec;
    this.state = state;
    this.rows = rows;
    this.key = key;
  }

  /** Whether no function needs the rows up to the partition's end, or each of those before. */
  static boolean serve(WindowOperator.Spec spec) {
    return spec.calls().stream().allMatch(call -> serve(call, spec.frame()));
  }

  private static boolean serve(WindowCall call, Frame frame) {
    if (call instanceof WindowCall.Framed framed) {
      boolean fitsAPrefix = framed.aggregation().isTotal() || framed.aggregation().picksAValue();
      return frame.upper() != null && (frame.lower() != null || fitsAPrefix);
    } else if (call instanceof WindowCall.Edge) {
      return frame.upper() != null;
    }
    return call != WindowCall.Placing.PERCENT_RANK && call != WindowCall.Placing.CUME_DIST;
  }

  /** The mark from which a pass gives all the results that the changes can alter. */
  byte[] start() {
    return rows.wasEmpty() || !rows.hasChanges()
        ? key
        : outOfReach(outOfReach(rows.changed().iterator().next().bytes(), true), false);
  }

  /** The nearest mark that lies before a row or at a mark, and beyond the reach of that place. */
  private byte[] outOfReach(byte[] place, boolean isRow) {
    Reach reach = new Reach(spec);
    byte[] mark = place;
    for (boolean moves = isRow || !reach.isCovered();
        moves && mark.length > key.length;
        moves = !reach.isCovered()) {
      byte[] end = mark;
      byte[] found = state.keyBefore(end);
      if (found == null || !RowCodec.hasKey(found, key)) {
        return key;
      }
      mark = found;
      for (RowCount row : rows.storedFrom(mark)) {
        if (reach.isCovered() || Arrays.compareUnsigned(row.bytes(), end) >= 0) {
          break;
        }
        reach.add(row);
      }
    }
    return mark.length > key.length ? mark : key;
  }

  Prefix prefixAt(byte[] mark) {
    return new Prefix(
        spec, codec, mark.length > key.length ? requireNonNull(state.get(mark)) : null);
  }

  /** Replaces the marks after that one, behind which the partition now has so many rows. */
  void renewAfter(byte[] start, long rowsBehind) {
    if (!rows.wasEmpty()) {
      state.keysAfter(key, start).forEach(state::remove);
    }
    if (rowsBehind < 2 * ROWS_BETWEEN) {
      return;
    }
    Prefix prefix = prefixAt(start);
    long due = prefix.rows() + ROWS_BETWEEN;
    @Nullable RowCount last = null;
    for (RowCount row : rows.storedFrom(start)) {
      boolean startsPeers = last == null || !codec.arePeers(last.bytes(), row.bytes());
      if (startsPeers && prefix.rows() >= due) {
        state.put(codec.peersOf(row.bytes()), prefix.write());
        due = prefix.rows() + ROWS_BETWEEN;
      }
      prefix.add(row, startsPeers);
      last = row;
    }
  }
}
