package dev.freshet.operators.hash;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.Dictionary;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ValueCodec;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Hashes of values, which are the same in every process. Nothing stored depends on them. */
@Internal
public final class Hashes {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private Hashes() {}

  /** Every bit of the value moves the high bits of the result. */
  static long mix(long value) {
    long mixed = value * 0x9E3779B97F4A7C15L;
    return (mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L;
  }

  static long of(byte[] data, int start, int end) {
    long hash = (long) end - start;
    int at = start;
    for (; at + 8 <= end; at += 8) {
      hash = Long.rotateLeft((hash ^ (long) LONGS.get(data, at)) * 0x9E3779B97F4A7C15L, 29);
    }
    long tail = 0;
    for (; at < end; at++) {
      tail = tail << 8 | (data[at] & 0xFF);
    }
    return mix(hash ^ (tail << 8));
  }

  /**
   * For each row a long that is equal for equal values, however their vectors hold them: the value
   * itself where it has a long, or else a hash. A null row's means nothing.
   */
  static long[] words(Vector vector, LogicalType type) {
    if (vector instanceof LongVector longs) {
      return longs.values;
    }
    long[] words = new long[vector.size];
    if (vector instanceof BytesVector strings) {
      Dictionary entries = strings.dictionary;
      long[] known =
          entries.shared && entries.size <= words.length ? ofEach(entries) : entries.hashes;
      for (int row = 0; row < words.length; row++) {
        if (!vector.isNull(row)) {
          int code = strings.codes[row];
          words[row] =
              known != null
                  ? known[code]
                  : of(entries.data, entries.starts[code], entries.ends[code]);
        }
      }
      return words;
    }
    ValueCodec codec = new ValueCodec(type, false, false);
    ByteSink bytes = new ByteSink();
    for (int row = 0; row < words.length; row++) {
      Object value = ((ObjectVector) vector).values[row];
      if (value != null && Storage.of(type) != Storage.OBJECT && Storage.fitsLong(value, type)) {
        words[row] = Storage.unbox(value, type);
      } else {
        codec.write(value, bytes.clear());
        words[row] = of(bytes.array(), 0, bytes.size());
      }
    }
    return words;
  }

  private static long[] ofEach(Dictionary entries) {
    long[] hashes = entries.hashes;
    if (hashes == null) {
      hashes = new long[entries.size];
      Arrays.setAll(hashes, code -> of(entries.data, entries.starts[code], entries.ends[code]));
      entries.hashes = hashes;
    }
    return hashes;
  }

  /** Splits rows into parts, so that rows with equal keys are in the same one. */
  public static List<Batch> partition(Batch rows, RowType type, List<Integer> keys, int parts) {
    return partition(rows, type, keys, parts, 0);
  }

  /** The same by a hash that differs from round to round, so that a part can be split again. */
  public static List<Batch> partition(
      Batch rows, RowType type, List<Integer> keys, int parts, int round) {
    if (parts == 1) {
      return List.of(rows);
    }
    long[] hashes = new long[rows.size];
    Arrays.fill(hashes, mix(round));
    for (int key : keys) {
      Vector column = rows.column(key);
      long[] words = words(column, type.getTypeAt(key));
      for (int row = 0; row < hashes.length; row++) {
        hashes[row] = mix(hashes[row] + (column.isNull(row) ? 0 : words[row]));
      }
    }
    // A hash table takes the top bits, which must still vary within a part.
    int[] partOf = new int[rows.size];
    for (int row = 0; row < hashes.length; row++) {
      partOf[row] = (int) ((((hashes[row] >>> 16) & 0xFFFF) * parts) >>> 16);
    }
    return split(rows, partOf, parts);
  }

  /** Splits rows by the number of each one's part. */
  public static List<Batch> split(Batch rows, int[] partOf, int parts) {
    int[] counts = new int[parts];
    for (int part : partOf) {
      counts[part]++;
    }
    int[][] members = new int[parts][];
    Arrays.setAll(members, part -> new int[counts[part]]);
    Arrays.fill(counts, 0);
    for (int row = 0; row < partOf.length; row++) {
      int part = partOf[row];
      members[part][counts[part]++] = row;
    }
    return Arrays.stream(members).map(part -> rows.keep(part, part.length)).toList();
  }
}
