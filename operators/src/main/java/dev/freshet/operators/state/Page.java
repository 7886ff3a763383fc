package dev.freshet.operators.state;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Sorted entries of an {@link OrderedState}. An inner page's values are its children's numbers. */
final class Page {
  private static final int STRIDE = 3;

  /** What an entry's two lengths can take. */
  private static final int MOST_LENGTH_BYTES = 10;

  private static final int MOST_SPARE_BYTES = 1 << 20;

  final int group;
  final long id;
  boolean leaf = true;
  boolean dirty;
  boolean stored;

  /** The map that may point to this page as the leaf that it used last. */
  @Nullable OrderedState user;

  /** The size that the cache has charged for this page. */
  int charged;

  /** In a root page, the highest page number given out. */
  long lastNumber;

  /** Each entry has its stored form here: the lengths of its key and its value, then both. */
  private byte[] heap = new byte[0];

  /** Where the entries start if they fill the rest of the heap in their order, or else -1. */
  private int orderedFrom;

  private int heapEnd;
  private int liveBytes;
  private int count;

  /** For each entry in key order: its key's offset and length, its value's length. */
  private int[] slots = new int[0];

  Page(int group, long id) {
    this.group = group;
    this.id = id;
  }

  /** The cache has let go of this page, and so must its map. */
  void evicted() {
    if (user != null) {
      user.forget(this);
    }
  }

  int count() {
    return count;
  }

  int bytes() {
    return liveBytes + 2 * count;
  }

  /** The key's index at or after {@code from}, or {@code -(insertion point) - 1}. */
  int search(byte[] key, int from) {
    int low = from;
    int high = count - 1;
    // Keys mostly arrive in order, so the last entry is tried first.
    for (int probe = high; low <= high; probe = (low + high) >>> 1) {
      int at = slots[probe * STRIDE];
      int order =
          Arrays.compareUnsigned(heap, at, at + slots[probe * STRIDE + 1], key, 0, key.length);
      if (order == 0) {
        return probe;
      } else if (order < 0) {
        low = probe + 1;
      } else {
        high = probe - 1;
      }
    }
    return -low - 1;
  }

  boolean endsBefore(byte[] key) {
    return count == 0 || search(key, count - 1) == -count - 1;
  }

  byte[] key(int index) {
    int at = slots[index * STRIDE];
    return Arrays.copyOfRange(heap, at, at + slots[index * STRIDE + 1]);
  }

  byte[] value(int index) {
    int at = valueAt(index);
    return Arrays.copyOfRange(heap, at, at + slots[index * STRIDE + 2]);
  }

  long number(int index) {
    return new ByteSource(heap, valueAt(index)).getVarint();
  }

  void insert(int index, byte[] keys, int keyStart, int keyLength, ByteSink stored) {
    byte[] value = stored.array();
    int valueLength = stored.size();
    int length = keyLength + valueLength;
    if (heap.length - heapEnd < length + MOST_LENGTH_BYTES) {
      int needed = bytes() + length;
      compact(Math.max(256, needed + Math.min(needed, MOST_SPARE_BYTES)));
    }
    if (slots.length == count * STRIDE) {
      slots = Arrays.copyOf(slots, Math.max(16, count * 2) * STRIDE);
    }
    int slot = index * STRIDE;
    if (index < count) {
      System.arraycopy(slots, slot, slots, slot + STRIDE, (count - index) * STRIDE);
      orderedFrom = -1;
    }
    heapEnd = putLength(valueLength, putLength(keyLength, heapEnd));
    slots[slot] = heapEnd;
    slots[slot + 1] = keyLength;
    slots[slot + 2] = valueLength;
    System.arraycopy(keys, keyStart, heap, heapEnd, keyLength);
    if (valueLength == 1) {
      heap[heapEnd + keyLength] = value[0];
    } else {
      System.arraycopy(value, 0, heap, heapEnd + keyLength, valueLength);
    }
    heapEnd += length;
    liveBytes += length;
    count++;
  }

  /** As {@link ByteSink#putVarint} would. Returns its end. */
  private int putLength(int length, int from) {
    int at = from;
    long rest = 2L * length;
    for (; rest > 0x7F; rest >>>= 7) {
      heap[at++] = (byte) (rest | 0x80);
    }
    heap[at] = (byte) rest;
    return at + 1;
  }

  void remove(int index) {
    orderedFrom = -1;
    int slot = index * STRIDE;
    liveBytes -= slots[slot + 1] + slots[slot + 2];
    count--;
    System.arraycopy(slots, slot + STRIDE, slots, slot, (count - index) * STRIDE);
  }

  /** Moves the entries from {@code from} on to an empty page. */
  void moveTail(int from, Page target) {
    target.leaf = leaf;
    target.slots = Arrays.copyOfRange(slots, from * STRIDE, slots.length + from * STRIDE);
    target.count = count - from;
    target.heap = heap;
    target.compact(heap.length);
    if (heap.length - target.heapEnd > MOST_SPARE_BYTES) {
      target.heap = Arrays.copyOf(target.heap, target.heapEnd);
    }
    liveBytes -= target.liveBytes;
    count = from;
    if (orderedFrom >= 0) {
      heapEnd = from == 0 ? orderedFrom : valueAt(from - 1) + slots[(from - 1) * STRIDE + 2];
    }
  }

  byte[] serialize(ByteSink out) {
    out.clear().put(leaf ? 1 : 0).putVarint(lastNumber).putVarint(count);
    if (orderedFrom < 0) {
      compact(heap.length);
    }
    return out.put(heap, orderedFrom, heapEnd - orderedFrom).take();
  }

  /** Takes over the stored bytes as a full heap, so the first insert copies them. */
  void load(byte[] bytes) {
    ByteSource in = new ByteSource(bytes);
    leaf = in.get() == 1;
    lastNumber = in.getVarint();
    count = (int) in.getVarint();
    slots = new int[count * STRIDE];
    orderedFrom = in.position();
    for (int slot = 0; slot < slots.length; slot += STRIDE) {
      slots[slot + 1] = (int) in.getVarint();
      slots[slot + 2] = (int) in.getVarint();
      slots[slot] = in.position();
      in.skip(slots[slot + 1] + slots[slot + 2]);
      liveBytes += slots[slot + 1] + slots[slot + 2];
    }
    heap = bytes;
    heapEnd = bytes.length;
    stored = true;
  }

  private int valueAt(int index) {
    return slots[index * STRIDE] + slots[index * STRIDE + 1];
  }

  /** Puts the entries in order into a new heap, which must be large enough. */
  private void compact(int capacity) {
    byte[] old = heap;
    heap = new byte[capacity];
    heapEnd = 0;
    liveBytes = 0;
    orderedFrom = 0;
    for (int slot = 0; slot < count * STRIDE; slot += STRIDE) {
      int length = slots[slot + 1] + slots[slot + 2];
      heapEnd = putLength(slots[slot + 2], putLength(slots[slot + 1], heapEnd));
      System.arraycopy(old, slots[slot], heap, heapEnd, length);
      slots[slot] = heapEnd;
      heapEnd += length;
      liveBytes += length;
    }
  }
}
