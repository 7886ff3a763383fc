package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSource;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/** The changes of some blocks, sorted in memory and netted. */
final class SortedChanges extends ChangeCursor {
  private static final int OFFSET_BITS = 24;
  private static final int DIGIT_BYTES = 5;
  private static final int SMALL_RANGE = 8;

  /** As a zigzag varint. */
  private static final byte WEIGHT_ONE = 2;

  private static final int RADIX_RANGE = 512;
  private static final int RADIX_BITS = 10;

  /** From this many changes on, reading them out of place would miss the processor's cache. */
  private static final int SCATTERED_RANGE = 8192;

  private static final int READ_AHEAD = 64;

  /** An index's blocks only need putting end to end, and the rows of each key into order. */
  private static final int NEARLY_SORTED_MOVES = 4;

  private static final VarHandle BIG_ENDIAN =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  /** The most bytes that can be sorted at once. */
  static final int MAX_BYTES = 1 << OFFSET_BITS;

  private record Range(int from, int to) {}

  private final byte[] bytes;

  /** For each change, the digit being sorted on, above the change's offset. */
  private final long[] order;

  private final int count;
  private int next;

  SortedChanges(List<byte[]> blocks) {
    int size = blocks.stream().mapToInt(block -> block.length).sum();
    // A digit is read as a whole long, even at the end.
    ByteBuffer all = ByteBuffer.allocate(size + Long.BYTES);
    blocks.stream().sorted(SortedChanges::compareFirstRows).forEachOrdered(all::put);
    bytes = all.array();
    long[] offsets = new long[size / 12 + 1];
    int found = 0;
    for (int offset = 0; offset < size; offset = afterVarint(end(offset))) {
      offsets = found < offsets.length ? offsets : Arrays.copyOf(offsets, 2 * found);
      offsets[found++] = offset;
    }
    order = offsets;
    count = found;
    if (!insertionSort(0, count, NEARLY_SORTED_MOVES)) {
      Deque<Range> unsorted = new ArrayDeque<>(List.of(new Range(0, count)));
      while (!unsorted.isEmpty()) {
        sort(unsorted.pop(), unsorted);
      }
    }
  }

  private static int compareFirstRows(byte[] block, byte[] other) {
    return Arrays.compareUnsigned(
        new ByteSource(block).getSized(), new ByteSource(other).getSized());
  }

  private int offsetAt(int rank) {
    return (int) order[rank] & (MAX_BYTES - 1);
  }

  /** Given a change's offset, it is the start of its row. */
  private int afterVarint(int position) {
    int at = position;
    while (bytes[at] < 0) {
      at++;
    }
    return at + 1;
  }

  /** The end of a change's row, where its weight starts. */
  private int end(int offset) {
    return bytes[offset] >= 0
        ? offset + 1 + (bytes[offset] >> 1)
        : afterVarint(offset) + (int) new ByteSource(bytes, offset).getVarint();
  }

  /** Sorts on the bytes that follow the range's common prefix, and queues the ranges that tie. */
  private void sort(Range range, Deque<Range> unsorted) {
    int depth = commonPrefix(range);
    if (depth == Integer.MAX_VALUE) {
      return;
    }
    for (int i = range.from(); i < range.to(); i++) {
      int offset = offsetAt(i);
      order[i] = (digit(offset, depth) << OFFSET_BITS | offset) ^ Long.MIN_VALUE;
    }
    if (range.to() - range.from() < RADIX_RANGE) {
      Arrays.sort(order, range.from(), range.to());
    } else {
      radixSort(range.from(), range.to());
    }
    // A huge row ends its block. Moved forward, it would put other rows beyond an offset's reach.
    if (range.to() - range.from() >= SCATTERED_RANGE && bytes.length - Long.BYTES <= MAX_BYTES) {
      rearrange(range.from(), range.to());
    }
    int from = range.from();
    for (int i = from + 1; i <= range.to(); i++) {
      if (i == range.to() || order[i] >>> OFFSET_BITS != order[from] >>> OFFSET_BITS) {
        if (i - from > SMALL_RANGE) {
          unsorted.push(new Range(from, i));
        } else if (i - from > 1) {
          insertionSort(from, i, SMALL_RANGE);
        }
        from = i;
      }
    }
  }

  /** Sorts on the digits alone, and passes over the bits in which they all agree. */
  private void radixSort(int from, int to) {
    long differing = 0;
    for (int i = from; i < to; i++) {
      differing |= order[i] ^ order[from];
    }
    differing &= -1L << OFFSET_BITS;
    long[] source = Arrays.copyOfRange(order, from, to);
    long[] target = new long[source.length];
    int mask = (1 << RADIX_BITS) - 1;
    while (differing != 0) {
      int shift = Long.numberOfTrailingZeros(differing);
      differing &= ~((long) mask << shift);
      int[] places = new int[mask + 2];
      for (long entry : source) {
        places[((int) ((entry ^ Long.MIN_VALUE) >>> shift) & mask) + 1]++;
      }
      for (int value = 1; value <= mask; value++) {
        places[value] += places[value - 1];
      }
      for (long entry : source) {
        target[places[(int) ((entry ^ Long.MIN_VALUE) >>> shift) & mask]++] = entry;
      }
      long[] sorted = target;
      target = source;
      source = sorted;
    }
    System.arraycopy(source, 0, order, from, source.length);
  }

  /** Moves the changes' bytes into their order. They fill one stretch, before and after. */
  private void rearrange(int from, int to) {
    int first = MAX_BYTES;
    int last = 0;
    for (int i = from; i < to; i++) {
      first = Math.min(first, offsetAt(i));
      last = Math.max(last, offsetAt(i));
    }
    byte[] moved = new byte[afterVarint(end(last)) - first];
    int size = 0;
    int[] ends = new int[READ_AHEAD];
    for (int start = from; start < to; start += READ_AHEAD) {
      int some = Math.min(READ_AHEAD, to - start);
      // In a loop of their own, these reads wait for memory together.
      for (int i = 0; i < some; i++) {
        ends[i] = end(offsetAt(start + i));
      }
      for (int i = 0; i < some; i++) {
        int offset = offsetAt(start + i);
        int length = afterVarint(ends[i]) - offset;
        System.arraycopy(bytes, offset, moved, size, length);
        order[start + i] += first + size - offset;
        size += length;
      }
    }
    System.arraycopy(moved, 0, bytes, first, size);
  }

  /** {@code Integer.MAX_VALUE} when all the rows are equal. */
  private int commonPrefix(Range range) {
    int common = Integer.MAX_VALUE;
    int start = afterVarint(offsetAt(range.from()));
    int end = end(offsetAt(range.from()));
    for (int i = range.from() + 1; i < range.to() && common > 0; i++) {
      int other = afterVarint(offsetAt(i));
      int length = end(offsetAt(i)) - other;
      int shared = sharedBytes(start, other, Math.min(end - start, length));
      if (shared < length || shared < end - start) {
        common = Math.min(common, shared);
      }
    }
    return common;
  }

  /** Rows are short, and for those this is faster than the methods of {@link Arrays}. */
  private int sharedBytes(int start, int other, int most) {
    for (int i = 0; i < most; i += Long.BYTES) {
      long difference =
          (long) BIG_ENDIAN.get(bytes, start + i) ^ (long) BIG_ENDIAN.get(bytes, other + i);
      if (difference != 0) {
        return Math.min(most, i + Long.numberOfLeadingZeros(difference) / Byte.SIZE);
      }
    }
    return most;
  }

  /** Compares the row of the change at an offset with the row between two positions. */
  private int compare(int offset, int start, int end) {
    int own = afterVarint(offset);
    int length = end(offset) - own;
    int most = Math.min(length, end - start);
    int shared = sharedBytes(own, start, most);
    return shared < most
        ? Byte.compareUnsigned(bytes[own + shared], bytes[start + shared])
        : length - (end - start);
  }

  private long digit(int offset, int depth) {
    int from = afterVarint(offset) + depth;
    int length = Math.min(DIGIT_BYTES, end(offset) - from);
    long kept = ~(-1L >>> (Byte.SIZE * length));
    return ((long) BIG_ENDIAN.get(bytes, from) & kept) >>> OFFSET_BITS;
  }

  /** Gives up, and returns false, once rows have moved further than this on average. */
  private boolean insertionSort(int from, int to, int movesPerRow) {
    long moves = 0;
    for (int i = from + 1; i < to; i++) {
      long moving = order[i];
      int start = afterVarint(offsetAt(i));
      int end = end(offsetAt(i));
      int at = i;
      for (; at > from; at--) {
        if (compare(offsetAt(at - 1), start, end) <= 0) {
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

  @Override
  public boolean next() {
    while (next < count) {
      int start = afterVarint(offsetAt(next));
      int end = end(offsetAt(next++));
      long weight = weightAt(end);
      while (next < count && isSameRow(offsetAt(next), start, end)) {
        weight += weightAt(end(offsetAt(next++)));
      }
      if (weight != 0) {
        moveTo(bytes, start, end, weight);
        return true;
      }
    }
    return false;
  }

  /** Neighbours in the order start alike, and seldom end alike. */
  private boolean isSameRow(int offset, int start, int end) {
    return (start == end || bytes[end(offset) - 1] == bytes[end - 1])
        && compare(offset, start, end) == 0;
  }

  private long weightAt(int position) {
    return bytes[position] == WEIGHT_ONE ? 1 : new ByteSource(bytes, position).getVarint();
  }
}
