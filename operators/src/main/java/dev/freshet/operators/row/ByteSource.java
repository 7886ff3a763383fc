package dev.freshet.operators.row;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/** Reads what a {@link ByteSink} wrote. */
@Internal
public final class ByteSource {
  private final byte[] bytes;
  private int position;
  private int mask;

  public ByteSource(byte[] bytes) {
    this(bytes, 0);
  }

  public ByteSource(byte[] bytes, int position) {
    this.bytes = bytes;
    this.position = position;
  }

  public int position() {
    return position;
  }

  public boolean hasMore() {
    return position < bytes.length;
  }

  public void skip(int length) {
    position += length;
  }

  public int get() {
    return (bytes[position++] ^ mask) & 0xFF;
  }

  public long getFixed(int width) {
    long value = 0;
    for (int i = 0; i < width; i++) {
      value = (value << 8) | get();
    }
    return value;
  }

  public long getVarint() {
    long zigzag = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes[position++];
      zigzag |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return (zigzag >>> 1) ^ -(zigzag & 1);
      }
    }
  }

  public byte[] getSized() {
    int length = (int) getVarint();
    position += length;
    return Arrays.copyOfRange(bytes, position - length, position);
  }

  int peek() {
    return (bytes[position] ^ mask) & 0xFF;
  }

  /** The bytes up to the next one below {@code 2}, which is left unread. */
  byte[] getUnescaped() {
    int start = position;
    position = OrderedBytes.endOfPlain(bytes, start, bytes.length, mask);
    byte[] part = Arrays.copyOfRange(bytes, start, position);
    if (mask != 0) {
      for (int i = 0; i < part.length; i++) {
        part[i] = (byte) ~part[i];
      }
    }
    return part;
  }

  void skipThroughZero() {
    int end = position;
    while (bytes[end] != (byte) mask) {
      end++;
    }
    position = end + 1;
  }

  /** Reads the bytes that follow as their complements, or plainly again. */
  void invert(boolean inverted) {
    mask = inverted ? 0xFF : 0;
  }
}
