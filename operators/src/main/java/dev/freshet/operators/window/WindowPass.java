package dev.freshet.operators.window;

import dev.freshet.operators.function.Accumulator;
import dev.freshet.operators.function.Aggregation;
import dev.freshet.operators.row.RowCodec;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/**
 * Computes the window functions over one version of a partition, in one forward pass. It holds a
 * few places in the partition and never the partition itself.
 */
final class WindowPass {
  private final WindowOperator.Spec spec;
  private final RowCodec codec;
  private final Supplier<Walker> walkers;
  private final List<Supplier<@Nullable Object>> functions = new ArrayList<>();
  private final List<ObjLongConsumer<GenericRowData>> states = new ArrayList<>();
  private final List<SlidingExtreme> extremes = new ArrayList<>();

  private final Walker current;

  /** The first row after the current row's peers. */
  private final Walker peersEnd;

  /** The frame is the rows from {@code tail} up to {@code head}. */
  private final Walker tail;

  private final Walker head;

  private boolean hasFrame;
  private long peersStart;
  private long denseRank;
  private long size = -1;

  WindowPass(WindowOperator.Spec spec, RowCodec codec, Prefix prefix, Supplier<Walker> walkers) {
    this.denseRank = prefix.peerGroups();
    this.spec = spec;
    this.codec = codec;
    this.walkers = walkers;
    this.current = walkers.get();
    this.peersEnd = walkers.get();
    this.tail = walkers.get();
    this.head = walkers.get();
    for (int call = 0; call < spec.calls().size(); call++) {
      functions.add(function(call, prefix));
    }
  }

  /** The functions' values for the next row. */
  GenericRowData next() {
    if (current.index() == peersEnd.index()) {
      peersStart = current.index();
      denseRank++;
      do {
        peersEnd.advance();
      } while (!peersEnd.atEnd()
          && codec.arePeers(current.current().bytes(), peersEnd.current().bytes()));
    }
    if (hasFrame) {
      slideFrame();
    }
    GenericRowData values = new GenericRowData(functions.size());
    for (int i = 0; i < functions.size(); i++) {
      values.setField(i, functions.get(i).get());
    }
    current.advance();
    return values;
  }

  private Supplier<@Nullable Object> function(int number, Prefix prefix) {
    WindowCall call = spec.calls().get(number);
    if (call instanceof WindowCall.Placing placing) {
      return switch (placing) {
        case ROW_NUMBER -> () -> current.index() + 1;
        case RANK -> () -> peersStart + 1;
        case DENSE_RANK -> () -> denseRank;
        case PERCENT_RANK -> () -> size() == 1 ? 0.0 : (double) peersStart / (size() - 1);
        case CUME_DIST -> () -> (double) peersEnd.index() / size();
      };
    }
    if (call instanceof WindowCall.Shift shift) {
      return Neighbours.shift(shift, current, walkers.get());
    }
    hasFrame = true;
    if (call instanceof WindowCall.Edge edge) {
      Walker target = walkers.get();
      GenericRowData first = prefix.pickedBy(number);
      return first != null
          ? () -> first.getField(edge.column())
          : () -> Neighbours.edge(edge, tail, head, target);
    }
    Aggregation aggregation = ((WindowCall.Framed) call).aggregation();
    if (aggregation.picksAValue()) {
      SlidingExtreme extreme = prefix.extremeOf(number);
      extremes.add(extreme);
      return extreme::result;
    }
    Accumulator state = prefix.accumulatorOf(number);
    states.add((row, weight) -> aggregation.add(state, row, weight));
    return aggregation.isTotal() ? state::result : oncePerFrame(state);
  }

  /** Such a result reads the whole frame, which is often the same for all rows of a partition. */
  private Supplier<@Nullable Object> oncePerFrame(Accumulator state) {
    return new Supplier<>() {
      private long moves = -1;
      private @Nullable Object result;

      @Override
      public @Nullable Object get() {
        if (moves != head.index() + tail.index()) {
          moves = head.index() + tail.index();
          result = state.result();
        }
        return result;
      }
    };
  }

  private long size() {
    if (size < 0) {
      Walker all = walkers.get();
      while (!all.atEnd()) {
        all.advance();
      }
      size = all.index();
    }
    return size;
  }

  private void slideFrame() {
    BigDecimal upper = spec.frame().upper();
    while (!head.atEnd() && (upper == null || compareWithBound(head, upper) <= 0)) {
      GenericRowData row = head.current().row();
      states.forEach(state -> state.accept(row, 1));
      extremes.forEach(extreme -> extreme.enter(head.index(), row));
      head.advance();
    }
    BigDecimal lower = spec.frame().lower();
    while (lower != null && tail.index() < head.index() && compareWithBound(tail, lower) < 0) {
      states.forEach(state -> state.accept(tail.current().row(), -1));
      extremes.forEach(extreme -> extreme.leave(tail.index()));
      tail.advance();
    }
  }

  /** Whether a row lies before, on or after the bound at some offset from the current row. */
  private int compareWithBound(Walker row, BigDecimal offset) {
    if (spec.frame().inRows()) {
      return Long.compare(row.index() - current.index(), offset.longValue());
    }
    if (offset.signum() != 0) {
      BigDecimal here = spec.coordinate(current.current().row());
      BigDecimal there = spec.coordinate(row.current().row());
      if (here != null && there != null) {
        return there.subtract(here).compareTo(offset);
      }
    }
    return row.index() < peersStart ? -1 : row.index() < peersEnd.index() ? 0 : 1;
  }
}
