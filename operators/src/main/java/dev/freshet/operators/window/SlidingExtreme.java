package dev.freshet.operators.window;

import dev.freshet.operators.function.Aggregation;
import dev.freshet.operators.function.EntryCodec;
import dev.freshet.operators.row.ByteSink;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** A function that picks a value, such as {@code MIN}, over a frame that only moves forward. */
final class SlidingExtreme {
  private record Candidate(long index, ByteBuffer order, Object value) {}

  private final Aggregation call;
  private final EntryCodec order;
  private final boolean rowsLeave;

  /** The values that no later value beats, best first. */
  private final Deque<Candidate> candidates = new ArrayDeque<>();

  SlidingExtreme(Aggregation call, RowType input, boolean rowsLeave) {
    this.call = call;
    this.order = call.entryCodec(input);
    this.rowsLeave = rowsLeave;
  }

  void enter(long index, GenericRowData row) {
    Object[] arguments = call.argumentsOf(row);
    if (arguments == null) {
      return;
    }
    byte[] bytes = order.write(arguments, new ByteSink()).toArray();
    while (!candidates.isEmpty()
        && Arrays.compareUnsigned(candidates.getLast().order().array(), bytes) >= 0) {
      candidates.removeLast();
    }
    if (rowsLeave || candidates.isEmpty()) {
      candidates.addLast(new Candidate(index, ByteBuffer.wrap(bytes), arguments[0]));
    }
  }

  /** Whether the result is that row's. */
  boolean isFrom(long index) {
    return !candidates.isEmpty() && candidates.getFirst().index() == index;
  }

  void leave(long index) {
    if (isFrom(index)) {
      candidates.removeFirst();
    }
  }

  @Nullable Object result() {
    return candidates.isEmpty() ? null : candidates.getFirst().value();
  }
}
