package dev.freshet.connectors.encode;

import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;

/** The growing bytes of a Parquet page. */
final class PageBuffer extends OutputStream {
  /** A buffer that one huge value has grown beyond this is not kept for the next page. */
  private static final int KEPT_BYTES = 4 << 20;

  /** Fewer equal numbers than this stay in a bit-packed run, which readers take in one loop. */
  private static final int SHORTEST_REPEAT = 32;

  private static final byte[] EMPTY = {};

  private byte[] bytes = EMPTY;
  private int size;

  int size() {
    return size;
  }

  int capacity() {
    return bytes.length;
  }

  /** Valid until the next write. */
  byte[] array() {
    return bytes;
  }

  /** Valid until the next write. */
  BytesInput input() {
    return BytesInput.from(bytes, 0, size);
  }

  void clear() {
    size = 0;
    if (bytes.length > KEPT_BYTES) {
      bytes = EMPTY;
    }
  }

  /** Adds that many bytes, which the caller fills in through a little-endian view of them. */
  ByteBuffer extend(int length) {
    reserve(length);
    size += length;
    return ByteBuffer.wrap(bytes, size - length, length).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public void write(int value) {
    reserve(1);
    bytes[size++] = (byte) value;
  }

  @Override
  public void write(byte[] source, int offset, int length) {
    extend(length).put(source, offset, length);
  }

  /** Writes numbers of {@code width} bits in Parquet's hybrid of repeats and bit-packed runs. */
  void writeHybrid(int[] numbers, int count, int width) {
    int packedFrom = 0;
    // A bit-packed run holds groups of eight, so a repeat can start only between groups.
    for (int at = 0; at < count; ) {
      int end = at + 1;
      while (end < count && numbers[end] == numbers[at]) {
        end++;
      }
      if (end - at < SHORTEST_REPEAT) {
        at += 8;
      } else {
        writePacked(numbers, packedFrom, at, width);
        writeRepeat(numbers[at], end - at, width);
        at = end;
        packedFrom = end;
      }
    }
    writePacked(numbers, packedFrom, count, width);
  }

  void writeRepeat(int number, int count, int width) {
    writeVarint(count << 1);
    for (int shift = 0; shift < width; shift += 8) {
      write(number >>> shift);
    }
  }

  private void writePacked(int[] numbers, int from, int to, int width) {
    if (from == to) {
      return;
    }
    int groups = (to - from + 7) / 8;
    writeVarint(groups << 1 | 1);
    ByteBuffer out = extend(groups * width);
    long pending = 0;
    int bits = 0;
    for (int i = from; i < to; i++) {
      pending |= (long) numbers[i] << bits;
      bits += width;
      if (bits >= 32) {
        out.putInt((int) pending);
        pending >>>= 32;
        bits -= 32;
      }
    }
    for (; out.hasRemaining(); pending >>>= 8) {
      out.put((byte) pending);
    }
  }

  private void writeVarint(int value) {
    int rest = value;
    for (; rest >>> 7 != 0; rest >>>= 7) {
      write(rest | 0x80);
    }
    write(rest);
  }

  private void reserve(int more) {
    if (bytes.length - size < more) {
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(size, more), 2 * bytes.length + 64));
    }
  }
}
