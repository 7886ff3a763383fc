package dev.freshet.operators.join;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.RowCount;
import java.util.Arrays;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/** Gathers a join's changes as pairs of encoded rows, and decodes them a batch at a time. */
final class JoinOutput {
  private static final long LARGE_BYTES = 4 << 20;

  private final Side left;
  private final @Nullable Side right;
  private final long[] weights = new long[Batch.TARGET_ROWS];
  private int size;

  /** A row that is in consecutive pairs is decoded once. */
  private static final class Side {
    final RowCodec codec;
    final byte[] nulls;
    final byte[][] rows = new byte[Batch.TARGET_ROWS][];
    final int[] starts = new int[Batch.TARGET_ROWS];
    final int[] numbers = new int[Batch.TARGET_ROWS];
    int count;
    long bytes;
    @Nullable RowCount last;

    Side(Layout layout) {
      codec = new RowCodec(layout);
      ByteSink encoded = new ByteSink();
      codec.encode(new GenericRowData(layout.type().getFieldCount()), encoded);
      nulls = encoded.toArray();
    }

    void add(int pair, @Nullable RowCount row) {
      if (count == 0 || row != last) {
        rows[count] = row == null ? nulls : row.array();
        starts[count++] = row == null ? 0 : row.start();
        bytes += row == null ? nulls.length : row.length();
        last = row;
      }
      numbers[pair] = count - 1;
    }

    Batch take(int pairs) {
      Batch decoded = codec.decode(rows, starts, count);
      last = null;
      Arrays.fill(rows, 0, count, nulls);
      count = 0;
      bytes = 0;
      return decoded.size == pairs ? decoded : decoded.take(numbers, pairs);
    }
  }

  /** A semi or an anti join gives no right side. */
  JoinOutput(Layout left, @Nullable Layout right) {
    this.left = new Side(left);
    this.right = right == null ? null : new Side(right);
  }

  /** An absent row is one of nulls. */
  void add(
      @Nullable RowCount leftRow, @Nullable RowCount rightRow, long weight, ChangeBatcher out) {
    left.add(size, leftRow);
    if (right != null) {
      right.add(size, rightRow);
    }
    weights[size++] = weight;
    if (size == weights.length || left.bytes + (right == null ? 0 : right.bytes) > LARGE_BYTES) {
      flush(out);
    }
  }

  void flush(ChangeBatcher out) {
    if (size > 0) {
      Batch rows = right == null ? left.take(size) : left.take(size).with(right.take(size));
      rows = rows.with(new LongVector(Arrays.copyOf(weights, size), size, null));
      size = 0;
      out.accept(rows);
    }
  }
}
