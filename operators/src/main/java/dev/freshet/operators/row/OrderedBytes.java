package dev.freshet.operators.row;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.nio.ByteOrder;

/**
 * Encodings of integers and byte strings whose unsigned byte order is the values' order.
 *
 * <p>No encoding is a prefix of another, and none starts with {@code 0x00} or {@code 0xFF}, which
 * are left for null. An integer's bytes depend on its value alone, not on its declared width.
 */
final class OrderedBytes {
  private static final int ZERO = 0x40;
  private static final int WIDE = 0xC0;
  private static final long EACH_BYTE = 0x0101010101010101L;
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private OrderedBytes() {}

  static void putLong(long value, ByteSink out) {
    if (value >= 0 && value < WIDE - ZERO) {
      out.put(ZERO + (int) value);
      return;
    }
    int bits = 64 - Long.numberOfLeadingZeros(value < 0 ? ~value : value);
    int width = Math.max(1, (bits + 7) / 8);
    out.putHeaded(value < 0 ? ZERO - width : WIDE + width, value, width);
  }

  static long getLong(ByteSource in) {
    int header = in.get();
    if (header >= WIDE) {
      return in.getFixed(header - WIDE);
    }
    if (header >= ZERO) {
      return (long) header - ZERO;
    }
    int width = ZERO - header;
    return in.getFixed(width) | (width == 8 ? 0 : -1L << (width * 8));
  }

  static void skipNumber(ByteSource in) {
    int header = in.get();
    in.skip(header >= WIDE ? header - WIDE : Math.max(0, ZERO - header));
  }

  static void putBig(BigInteger value, ByteSink out) {
    if (value.bitLength() < 64) {
      putLong(value.longValue(), out);
      return;
    }
    int width = (value.bitLength() + 7) / 8;
    byte[] bytes = value.toByteArray();
    out.put(value.signum() < 0 ? ZERO - width : WIDE + width)
        .put(bytes, bytes.length - width, width);
  }

  static BigInteger getBig(ByteSource in) {
    int header = in.peek();
    int width = header < ZERO ? ZERO - header : header - WIDE;
    if (width < 8) {
      return BigInteger.valueOf(getLong(in));
    }
    in.skip(1);
    byte[] bytes = new byte[width + 1];
    bytes[0] = (byte) (header < ZERO ? -1 : 0);
    for (int i = 1; i <= width; i++) {
      bytes[i] = (byte) in.get();
    }
    return new BigInteger(bytes);
  }

  /**
   * Ends the string with {@code 0}, so {@code 0} and {@code 1} within it are escaped by {@code 1}.
   */
  static void putBytes(byte[] value, int from, int to, ByteSink out) {
    out.put(1);
    int start = from;
    for (int end; (end = endOfPlain(value, start, to, 0)) < to; start = end + 1) {
      out.put(value, start, end - start).put(1).put(value[end] + 1);
    }
    out.put(value, start, to - start).put(0);
  }

  static void putBytes(byte[] value, ByteSink out) {
    putBytes(value, 0, value.length, out);
  }

  /** Appends the string to {@code value}, and returns its end in the source. */
  static int copyBytes(byte[] source, int position, ByteSink value) {
    int start = position + 1;
    while (true) {
      int end = endOfPlain(source, start, source.length, 0);
      value.put(source, start, end - start);
      if (source[end] == 0) {
        return end + 1;
      }
      value.put(source[end + 1] - 1);
      start = end + 2;
    }
  }

  /** The place of the first byte that is 0 or 1 once the mask has flipped it, or else the end. */
  static int endOfPlain(byte[] bytes, int from, int to, int mask) {
    int at = from;
    for (; at <= to - Long.BYTES; at += Long.BYTES) {
      long word = ((long) LONGS.get(bytes, at) ^ (mask * EACH_BYTE)) & ~EACH_BYTE;
      // The lowest byte that is zero borrows, and so gains its top bit.
      long zeros = (word - EACH_BYTE) & ~word & (EACH_BYTE << 7);
      if (zeros != 0) {
        return at + Long.numberOfTrailingZeros(zeros) / Byte.SIZE;
      }
    }
    while (at < to && ((bytes[at] ^ mask) & 0xFE) != 0) {
      at++;
    }
    return at;
  }

  /** Whether the number at a position fits a long. */
  static boolean isLong(byte[] source, int position) {
    int header = source[position] & 0xFF;
    int width = header < ZERO ? ZERO - header : header - WIDE;
    return width < 8 || (width == 8 && (source[position + 1] < 0) == (header < ZERO));
  }

  static byte[] getBytes(ByteSource in) {
    in.skip(1);
    byte[] head = in.getUnescaped();
    if (in.get() == 0) {
      return head;
    }
    ByteSink value = new ByteSink().put(head);
    do {
      value.put(in.get() - 1).put(in.getUnescaped());
    } while (in.get() != 0);
    return value.toArray();
  }
}
