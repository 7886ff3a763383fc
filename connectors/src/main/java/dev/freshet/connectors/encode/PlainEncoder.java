package dev.freshet.connectors.encode;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.Dictionary;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.Vector;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.flink.table.data.DecimalData;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.iceberg.shaded.org.apache.parquet.internal.column.columnindex.BinaryTruncator;
import org.apache.iceberg.shaded.org.apache.parquet.io.api.Binary;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DecimalUtil;

/**
 * The plain encoding, bounds and hashes of one of Parquet's physical types. A vector here has at
 * least one row, and only {@link #bytes} takes one with nulls.
 */
sealed interface PlainEncoder {
  static PlainEncoder of(PrimitiveType physical, Type type) {
    return switch (physical.getPrimitiveTypeName()) {
      case BOOLEAN -> new Booleans();
      case INT32 -> new Numbers(Integer.BYTES, false);
      case INT64 -> new Numbers(Long.BYTES, false);
      case FLOAT -> new Numbers(Float.BYTES, true);
      case DOUBLE -> new Numbers(Double.BYTES, true);
      case BINARY -> new Strings(BinaryTruncator.getTruncator(physical));
      case FIXED_LEN_BYTE_ARRAY ->
          new WideDecimals((Types.DecimalType) type, physical.getTypeLength());
      case INT96 -> throw new IllegalArgumentException("Iceberg writes no " + physical);
    };
  }

  /** The most that {@link #write} adds for the rows that are not null. */
  long bytes(Vector values);

  void write(Vector values, PageBuffer out);

  /** Widens the bounds to hold the values. */
  void bound(Vector values, Statistics<?> statistics);

  long hash(Vector values, int row, BloomFilter filter);

  /** A page holds a byte for each until it is complete, and {@link #pack} then makes bits. */
  record Booleans() implements PlainEncoder {
    static void pack(PageBuffer page) {
      byte[] truths = Arrays.copyOf(page.array(), (page.size() + 7) & ~7);
      int count = page.size();
      page.clear();
      for (int from = 0; from < count; from += 8) {
        int bits = 0;
        for (int bit = 0; bit < Math.min(8, count - from); bit++) {
          bits |= truths[from + bit] << bit;
        }
        page.write(bits);
      }
    }

    @Override
    public long bytes(Vector values) {
      return values.size;
    }

    @Override
    public void write(Vector values, PageBuffer out) {
      long[] truths = ((LongVector) values).values;
      ByteBuffer bytes = out.extend(values.size);
      for (int row = 0; row < values.size; row++) {
        bytes.put((byte) truths[row]);
      }
    }

    @Override
    public void bound(Vector values, Statistics<?> statistics) {
      for (long extreme : extremes((LongVector) values)) {
        statistics.updateStats(extreme != 0);
      }
    }

    @Override
    public long hash(Vector values, int row, BloomFilter filter) {
      throw new UnsupportedOperationException("Parquet has no bloom filter for booleans");
    }
  }

  /** A vector holds a floating-point number's bits, which are written and hashed as they are. */
  record Numbers(int width, boolean floating) implements PlainEncoder {
    @Override
    public long bytes(Vector values) {
      return (long) width * values.size;
    }

    @Override
    public void write(Vector values, PageBuffer out) {
      long[] numbers = ((LongVector) values).values;
      ByteBuffer bytes = out.extend(Math.multiplyExact(width, values.size));
      if (width == Long.BYTES) {
        bytes.asLongBuffer().put(numbers, 0, values.size);
        return;
      }
      int start = bytes.position();
      for (int row = 0; row < values.size; row++) {
        bytes.putInt(start + Integer.BYTES * row, (int) numbers[row]);
      }
    }

    @Override
    public void bound(Vector values, Statistics<?> statistics) {
      LongVector numbers = (LongVector) values;
      // Parquet has rules of its own for NaN and the two zeros, so it sees every float.
      long[] candidates = floating ? numbers.values : extremes(numbers);
      for (int i = 0; i < (floating ? numbers.size : candidates.length); i++) {
        long number = candidates[i];
        if (floating && width == Double.BYTES) {
          statistics.updateStats(Double.longBitsToDouble(number));
        } else if (floating) {
          statistics.updateStats(Float.intBitsToFloat((int) number));
        } else if (width == Long.BYTES) {
          statistics.updateStats(number);
        } else {
          statistics.updateStats((int) number);
        }
      }
    }

    @Override
    public long hash(Vector values, int row, BloomFilter filter) {
      long number = ((LongVector) values).values[row];
      return width == Long.BYTES ? filter.hash(number) : filter.hash((int) number);
    }
  }

  /** Text and binary strings. */
  record Strings(BinaryTruncator truncator) implements PlainEncoder {
    /**
     * Each row group's bounds stay in memory until the file ends. This is above the 4 KB at which
     * Parquet leaves them out of the footer, so no reader takes a shortened one for a value.
     */
    private static final int LONGEST_BOUND = 8 << 10;

    @Override
    public long bytes(Vector values) {
      return size(values);
    }

    static long size(Vector values) {
      long bytes = (long) Integer.BYTES * values.size;
      if (values instanceof BytesVector strings) {
        int[] starts = strings.dictionary.starts;
        int[] ends = strings.dictionary.ends;
        for (int row = 0; row < values.size; row++) {
          if (!values.isNull(row)) {
            bytes += ends[strings.codes[row]] - starts[strings.codes[row]];
          }
        }
      }
      return bytes;
    }

    @Override
    public void write(Vector values, PageBuffer out) {
      BytesVector strings = (BytesVector) values;
      Dictionary entries = strings.dictionary;
      ByteBuffer bytes = out.extend(Math.toIntExact(bytes(values)));
      for (int row = 0; row < values.size; row++) {
        int start = entries.starts[strings.codes[row]];
        int length = entries.ends[strings.codes[row]] - start;
        bytes.putInt(length).put(entries.data, start, length);
      }
    }

    @Override
    public void bound(Vector values, Statistics<?> statistics) {
      BytesVector strings = (BytesVector) values;
      Dictionary entries = strings.dictionary;
      int least = strings.codes[0];
      int most = least;
      for (int row = 1; row < values.size; row++) {
        int code = strings.codes[row];
        if (isBefore(entries, most, code)) {
          most = code;
        } else if (isBefore(entries, code, least)) {
          least = code;
        }
      }
      statistics.updateStats(truncator.truncateMin(entry(entries, least), LONGEST_BOUND));
      statistics.updateStats(truncator.truncateMax(entry(entries, most), LONGEST_BOUND));
    }

    private static boolean isBefore(Dictionary entries, int one, int other) {
      byte[] data = entries.data;
      int[] starts = entries.starts;
      int[] ends = entries.ends;
      return Arrays.compareUnsigned(data, starts[one], ends[one], data, starts[other], ends[other])
          < 0;
    }

    /** Marked as reused, so that statistics copy it and do not keep the dictionary alive. */
    private static Binary entry(Dictionary entries, int code) {
      return Binary.fromReusedByteArray(
          entries.data, entries.starts[code], entries.ends[code] - entries.starts[code]);
    }

    @Override
    public long hash(Vector values, int row, BloomFilter filter) {
      BytesVector strings = (BytesVector) values;
      return filter.hash(entry(strings.dictionary, strings.codes[row]));
    }
  }

  /** Decimals of more than 18 digits, in two's complement with the high byte first. */
  record WideDecimals(Types.DecimalType type, int width) implements PlainEncoder {
    @Override
    public long bytes(Vector values) {
      return (long) width * values.size;
    }

    @Override
    public void write(Vector values, PageBuffer out) {
      ByteBuffer bytes =
          out.extend(Math.multiplyExact(width, values.size)).order(ByteOrder.BIG_ENDIAN);
      if (values instanceof LongVector longs) {
        int start = bytes.position();
        for (int row = 0; row < values.size; row++) {
          put(longs.values[row], bytes, start + row * width);
        }
      } else {
        for (int row = 0; row < values.size; row++) {
          bytes.put(encode(values, row));
        }
      }
    }

    /** The width is from 9 to 16, so the sign's eight bytes and the value's cover it. */
    private void put(long unscaled, ByteBuffer bytes, int at) {
      bytes.putLong(at, unscaled >> 63).putLong(at + width - Long.BYTES, unscaled);
    }

    private byte[] encode(long unscaled) {
      ByteBuffer bytes = ByteBuffer.allocate(width);
      put(unscaled, bytes, 0);
      return bytes.array();
    }

    private byte[] encode(Vector values, int row) {
      if (values instanceof LongVector longs) {
        return encode(longs.values[row]);
      }
      DecimalData value = (DecimalData) requireNonNull(((ObjectVector) values).values[row]);
      return DecimalUtil.toReusedFixLengthBytes(
          type.precision(),
          type.scale(),
          value.toBigDecimal().setScale(type.scale(), RoundingMode.HALF_UP),
          new byte[width]);
    }

    @Override
    public void bound(Vector values, Statistics<?> statistics) {
      if (values instanceof LongVector longs) {
        for (long extreme : extremes(longs)) {
          statistics.updateStats(Binary.fromConstantByteArray(encode(extreme)));
        }
      } else {
        for (int row = 0; row < values.size; row++) {
          statistics.updateStats(Binary.fromConstantByteArray(encode(values, row)));
        }
      }
    }

    @Override
    public long hash(Vector values, int row, BloomFilter filter) {
      return filter.hash(Binary.fromConstantByteArray(encode(values, row)));
    }
  }

  private static long[] extremes(LongVector numbers) {
    long[] values = numbers.values;
    long least = values[0];
    long most = least;
    for (int row = 1; row < numbers.size; row++) {
      least = Math.min(least, values[row]);
      most = Math.max(most, values[row]);
    }
    return new long[] {least, most};
  }
}
