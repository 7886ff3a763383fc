package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSource;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/**
 * The changes of some blocks, sorted in memory. Equal rows are next to each other, not yet netted.
 */
final class SortedChanges implements ChangeCursor {
  private static final int INDEX_BITS = 24;
  private static final int DIGIT_BYTES = 5;
  private static final int SMALL_RANGE = 8;

  /** An index's blocks only need putting end to end, and the rows of each key into order. */
  private static final int NEARLY_SORTED_MOVES = 4;

  /** The most bytes that can be sorted at once: a change takes two or more. */
  static final int MAX_BYTES = 1 << INDEX_BITS;

  private record Range(int from, int to) {}

  private final byte[] bytes;
  private int[] starts = new int[256];
  private int[] ends = new int[256];

  /** For each change, the digit being sorted on, above the change's index. */
  private final long[] order;

  private int position = -1;

  SortedChanges(List<byte[]> blocks) {
    ByteBuffer all = ByteBuffer.allocate(blocks.stream().mapToInt(block -> block.length).sum());
    blocks.stream().sorted(SortedChanges::compareFirstRows).forEachOrdered(all::put);
    bytes = all.array();
    int count = 0;
    for (ByteSource in = new ByteSource(bytes); in.hasMore(); count++) {
      if (count == starts.length) {
        starts = Arrays.copyOf(starts, count * 2);
        ends = Arrays.copyOf(ends, count * 2);
      }
      int length = (int) in.getVarint();
      starts[count] = in.position();
      in.skip(length);
      ends[count] = in.position();
      in.getVarint();
    }
    order = new long[count];
    Arrays.setAll(order, i -> i);
    if (insertionSort(0, count, NEARLY_SORTED_MOVES)) {
      return;
    }
    Deque<Range> unsorted = new ArrayDeque<>(List.of(new Range(0, count)));
    while (!unsorted.isEmpty()) {
      sort(unsorted.pop(), unsorted);
    }
  }

  private static int compareFirstRows(byte[] block, byte[] other) {
    return Arrays.compareUnsigned(
        new ByteSource(block).getSized(), new ByteSource(other).getSized());
  }

  /** Sorts on the bytes that follow the range's common prefix, and queues the ranges that tie. */
  private void sort(Range range, Deque<Range> unsorted) {
    int depth = commonPrefix(range);
    if (depth == Integer.MAX_VALUE) {
      return;
    }
    for (int i = range.from(); i < range.to(); i++) {
      int index = indexAt(i);
      order[i] = (digit(index, depth) << INDEX_BITS | index) ^ Long.MIN_VALUE;
    }
    Arrays.sort(order, range.from(), range.to());
    int from = range.from();
    for (int i = from + 1; i <= range.to(); i++) {
      if (i == range.to() || order[i] >>> INDEX_BITS != order[from] >>> INDEX_BITS) {
        if (i - from > SMALL_RANGE) {
          unsorted.push(new Range(from, i));
        } else {
          insertionSort(from, i, SMALL_RANGE);
        }
        from = i;
      }
    }
  }

  /** {@code Integer.MAX_VALUE} when all the rows are equal. */
  private int commonPrefix(Range range) {
    int common = Integer.MAX_VALUE;
    for (int i = range.from() + 1; i < range.to() && common > 0; i++) {
      int a = indexAt(range.from());
      int b = indexAt(i);
      int mismatch = Arrays.mismatch(bytes, starts[a], ends[a], bytes, starts[b], ends[b]);
      if (mismatch >= 0) {
        common = Math.min(common, mismatch);
      }
    }
    return common;
  }

  private long digit(int index, int depth) {
    long digit = 0;
    int from = starts[index] + depth;
    for (int at = from; at < from + DIGIT_BYTES; at++) {
      digit = digit << 8 | (at < ends[index] ? bytes[at] & 0xFF : 0);
    }
    return digit;
  }

  /** Gives up, and returns false, once rows have moved further than this on average. */
  private boolean insertionSort(int from, int to, int movesPerRow) {
    long moves = 0;
    for (int i = from + 1; i < to; i++) {
      long moving = order[i];
      int a = indexAt(i);
      int at = i;
      for (; at > from; at--) {
        int b = indexAt(at - 1);
        if (Arrays.compareUnsigned(bytes, starts[b], ends[b], bytes, starts[a], ends[a]) <= 0) {
          break;
        }
        order[at] = order[at - 1];
      }
      order[at] = moving;
      moves += i - at;
      if (moves > (long) movesPerRow * (i - from + SMALL_RANGE)) {
        return false;
      }
    }
    return true;
  }

  private int indexAt(int rank) {
    return (int) order[rank] & ((1 << INDEX_BITS) - 1);
  }

  @Override
  public boolean next() {
    return ++position < order.length;
  }

  @Override
  public byte[] row() {
    return Arrays.copyOfRange(bytes, starts[indexAt(position)], ends[indexAt(position)]);
  }

  @Override
  public long weight() {
    return new ByteSource(bytes, ends[indexAt(position)]).getVarint();
  }
}
