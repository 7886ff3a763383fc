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
import java.nio.ByteBuffer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.guava33.com.google.common.hash.Hashing;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * 128 bits for each row of a batch, which are equal for equal rows however their vectors hold them.
 * Unlike {@link Hashes}, they are strong enough to stand for the rows.
 */
@Internal
public final class RowDigests {
  /** No long gives both, since a long is taken into both halves. */
  private static final long NULL_HIGH = 0x2545F4914F6CDD1DL;

  private static final long NULL_LOW = 0x9FB21C651E98DF25L;

  public final long[] high;
  public final long[] low;

  /** The batch starts with the type's columns. */
  public RowDigests(Batch rows, RowType type) {
    high = new long[rows.size];
    low = new long[rows.size];
    for (int column = 0; column < type.getFieldCount(); column++) {
      Vector vector = rows.column(column);
      if (vector instanceof LongVector longs) {
        takeLongs(longs);
      } else if (vector instanceof BytesVector strings) {
        takeStrings(strings);
      } else {
        takeObjects((ObjectVector) vector, type.getTypeAt(column));
      }
    }
  }

  /** One of so many buckets, by {@link #high} alone. Each seed deals the rows out differently. */
  public int bucket(int row, int seed, int buckets) {
    return (int) (((scramble(high[row] + seed, 0xBF58476D1CE4E5B9L) >>> 32) * buckets) >>> 32);
  }

  private void takeLongs(LongVector longs) {
    for (int row = 0; row < high.length; row++) {
      if (longs.isNull(row)) {
        take(row, NULL_HIGH, NULL_LOW);
      } else {
        take(row, longs.values[row], longs.values[row]);
      }
    }
  }

  private void takeStrings(BytesVector strings) {
    Dictionary entries = strings.dictionary;
    ByteBuffer[] known = new ByteBuffer[entries.size <= high.length ? entries.size : 0];
    for (int row = 0; row < high.length; row++) {
      if (strings.isNull(row)) {
        take(row, NULL_HIGH, NULL_LOW);
        continue;
      }
      int code = strings.codes[row];
      ByteBuffer digest = code < known.length ? known[code] : null;
      if (digest == null) {
        digest = digest(entries.data, entries.starts[code], entries.ends[code]);
      }
      if (code < known.length) {
        known[code] = digest;
      }
      take(row, digest);
    }
  }

  private void takeObjects(ObjectVector objects, LogicalType type) {
    ValueCodec codec = new ValueCodec(type, false, false);
    ByteSink bytes = new ByteSink();
    for (int row = 0; row < high.length; row++) {
      Object value = objects.values[row];
      if (value == null) {
        take(row, NULL_HIGH, NULL_LOW);
      } else if (Storage.of(type) != Storage.OBJECT && Storage.fitsLong(value, type)) {
        long number = Storage.unbox(value, type);
        take(row, number, number);
      } else {
        codec.write(value, bytes.clear());
        take(row, digest(bytes.array(), 0, bytes.size()));
      }
    }
  }

  private static ByteBuffer digest(byte[] data, int start, int end) {
    return ByteBuffer.wrap(Hashing.murmur3_128().hashBytes(data, start, end - start).asBytes());
  }

  private void take(int row, ByteBuffer digest) {
    take(row, digest.getLong(0), digest.getLong(Long.BYTES));
  }

  /** The halves differ in their constants, so rows that collide in one do not in the other. */
  private void take(int row, long intoHigh, long intoLow) {
    high[row] = scramble(high[row] + intoHigh + 0x9E3779B97F4A7C15L, 0xBF58476D1CE4E5B9L);
    low[row] = scramble((low[row] ^ intoLow) + 0xD6E8FEB86659FD93L, 0xFF51AFD7ED558CCDL);
  }

  /** A permutation of the longs, in which each bit moves all the others. */
  private static long scramble(long value, long odd) {
    long mixed = (value ^ (value >>> 32)) * odd;
    mixed = (mixed ^ (mixed >>> 29)) * 0x94D049BB133111EBL;
    return mixed ^ (mixed >>> 32);
  }
}
