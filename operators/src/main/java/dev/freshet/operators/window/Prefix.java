package dev.freshet.operators.window;

import dev.freshet.operators.function.Accumulator;
import dev.freshet.operators.function.Aggregation;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.RowCount;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link WindowPass} needs to know of a partition's rows before the place where it starts.
 * Its stored form is in checkpoints.
 */
final class Prefix {
  private static final int NOTHING = 0;
  private static final int TOTALS = 1;
  private static final int ROW = 2;

  private final WindowOperator.Spec spec;
  private final RowCodec codec;

  /** For each call whose frame starts with the partition, its totals or the row that it picks. */
  private final @Nullable Accumulator[] totals;

  private final byte[] @Nullable [] picked;
  private final @Nullable SlidingExtreme[] extremes;
  private long rows;
  private long peerGroups;

  /** Of no rows, or of those that were written. */
  Prefix(WindowOperator.Spec spec, RowCodec codec, byte @Nullable [] written) {
    this.spec = spec;
    this.codec = codec;
    this.totals = new Accumulator[spec.calls().size()];
    this.picked = new byte[totals.length][];
    this.extremes = new SlidingExtreme[totals.length];
    if (written == null) {
      return;
    }
    ByteSource in = new ByteSource(written);
    rows = in.getVarint();
    peerGroups = in.getVarint();
    for (int call = 0; call < totals.length; call++) {
      int kind = in.get();
      if (kind == TOTALS) {
        totalsOf(call).merge(in, 1);
      } else if (kind == ROW) {
        picked[call] = in.getSized();
      }
    }
  }

  ByteSink write() {
    ByteSink out = new ByteSink().putVarint(rows).putVarint(peerGroups);
    for (int call = 0; call < totals.length; call++) {
      Accumulator state = totals[call];
      byte[] row = picked[call];
      if (state != null) {
        state.write(out.put(TOTALS));
      } else if (row != null) {
        out.put(ROW).putSized(row);
      } else {
        out.put(NOTHING);
      }
    }
    return out;
  }

  long rows() {
    return rows;
  }

  long peerGroups() {
    return peerGroups;
  }

  /** A new accumulator for a call, which has taken in these rows if its frame holds them. */
  Accumulator accumulatorOf(int call) {
    Accumulator copy = aggregationOf(call).accumulator(spec.layout().type());
    Accumulator state = totals[call];
    if (state != null) {
      ByteSink written = new ByteSink();
      state.write(written);
      copy.merge(new ByteSource(written.array()), 1);
    }
    return copy;
  }

  /** The one of these rows that a call may still give the value of. */
  @Nullable GenericRowData pickedBy(int call) {
    byte[] row = picked[call];
    return row == null ? null : codec.decode(row);
  }

  /** Takes in the copies of the next row. */
  void add(RowCount row, boolean startsPeers) {
    for (int call = 0; call < totals.length && spec.frame().lower() == null; call++) {
      WindowCall function = spec.calls().get(call);
      if (function instanceof WindowCall.Edge edge && !edge.last() && rows == 0) {
        picked[call] = row.bytes();
      } else if (function instanceof WindowCall.Framed framed && framed.aggregation().isTotal()) {
        framed.aggregation().add(totalsOf(call), row.row(), row.after());
      } else if (function instanceof WindowCall.Framed && beats(call, row.row())) {
        picked[call] = row.bytes();
      }
    }
    rows += row.after();
    peerGroups += startsPeers ? 1 : 0;
  }

  private boolean beats(int call, GenericRowData row) {
    SlidingExtreme best = extremes[call];
    if (best == null) {
      best = extremeOf(call);
      extremes[call] = best;
    }
    best.enter(rows, row);
    return best.isFrom(rows);
  }

  /** The same as {@link #accumulatorOf}, for a call that picks a value. */
  SlidingExtreme extremeOf(int call) {
    SlidingExtreme extreme =
        new SlidingExtreme(aggregationOf(call), spec.layout().type(), spec.frame().lower() != null);
    GenericRowData row = pickedBy(call);
    if (row != null) {
      extreme.enter(-1, row);
    }
    return extreme;
  }

  private Accumulator totalsOf(int call) {
    Accumulator state = totals[call];
    if (state == null) {
      state = accumulatorOf(call);
      totals[call] = state;
    }
    return state;
  }

  private Aggregation aggregationOf(int call) {
    return ((WindowCall.Framed) spec.calls().get(call)).aggregation();
  }
}
