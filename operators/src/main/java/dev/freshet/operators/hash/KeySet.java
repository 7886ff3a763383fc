package dev.freshet.operators.hash;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.batch.WholeKeys;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * The values that one column of a join's build side has, as a test for rows of the other side. It
 * may pass other values too, but always the same ones.
 */
@Internal
public final class KeySet implements WholeKeys {
  /** A bitmap is used up to this many bits for each value, and beyond it a Bloom filter. */
  private static final int BITS_PER_VALUE = 512;

  private static final long SMALL_BITMAP = 1 << 20;
  private static final long LARGEST_BITMAP = 1 << 28;

  private final Vector values;
  private final LogicalType type;
  private final boolean hasNull;
  private final long low;
  private final long high;
  private final boolean isBitmap;
  private final long[] bits;
  private final long count;
  private long @Nullable [] sorted;

  /** Null passes only if it {@code matchesNull} and is among the values. */
  public KeySet(Vector values, LogicalType type, boolean matchesNull) {
    this.values = values;
    this.type = type;
    long[] words = Hashes.words(values, type);
    long least = Long.MAX_VALUE;
    long most = Long.MIN_VALUE;
    int present = 0;
    for (int row = 0; row < values.size; row++) {
      if (!values.isNull(row)) {
        least = Math.min(least, words[row]);
        most = Math.max(most, words[row]);
        present++;
      }
    }
    this.hasNull = matchesNull && present < values.size;
    this.low = present == 0 ? 0 : least;
    this.high = present == 0 ? 0 : most;
    long span = high - low;
    this.isBitmap =
        span >= 0
            && span
                < Math.min(LARGEST_BITMAP, Math.max(SMALL_BITMAP, (long) BITS_PER_VALUE * present));
    this.bits = new long[isBitmap ? (int) (span >>> 6) + 1 : present / 4 + 16];
    int distinct = 0;
    for (int row = 0; row < values.size; row++) {
      if (!values.isNull(row)) {
        long place = isBitmap ? words[row] - low : Hashes.mix(words[row]);
        int at = isBitmap ? (int) (place >>> 6) : WordTable.home(place, bits.length);
        long mask = isBitmap ? 1L << place : bloomBits(place);
        distinct += (bits[at] & mask) == mask ? 0 : 1;
        bits[at] |= mask;
      }
    }
    this.count = distinct;
  }

  private static long bloomBits(long hash) {
    return 1L << (hash >>> 14) | 1L << (hash >>> 20) | 1L << (hash >>> 26);
  }

  /** About how many distinct values it has, null apart. It is 0 only if there is none. */
  @Override
  public long count() {
    return count;
  }

  @Override
  public boolean hasNull() {
    return hasNull;
  }

  /** Whether all its values have a long. */
  public boolean isWhole() {
    return values instanceof LongVector;
  }

  @Override
  public boolean hasBetween(long least, long greatest) {
    if (count == 0 || greatest < low || least > high) {
      return false;
    } else if (least <= low || greatest >= high) {
      return true;
    }
    long[] all = sorted();
    int place = Arrays.binarySearch(all, least);
    return place >= 0 || all[-place - 1] <= greatest;
  }

  private synchronized long[] sorted() {
    if (sorted == null) {
      long[] words = ((LongVector) values).values;
      sorted =
          isBitmap
              ? BitSet.valueOf(bits).stream().mapToLong(place -> low + place).toArray()
              : IntStream.range(0, values.size)
                  .filter(row -> !values.isNull(row))
                  .mapToLong(row -> words[row])
                  .sorted()
                  .toArray();
    }
    return sorted;
  }

  /** As they were given, with any repeats and nulls. */
  public Vector values() {
    return values;
  }

  /** The values, among which null may be although it does not pass. */
  public Vector distinct() {
    KeyTable table = new KeyTable(List.of(type));
    table.add(new Batch(values.size, values));
    return table.keys(0, table.size()).column(0);
  }

  /** The type of its values. */
  public LogicalType type() {
    return type;
  }

  /** Writes the numbers of the rows that pass to {@code kept}, and returns their count. */
  public int select(Vector column, int[] kept) {
    long[] words = Hashes.words(column, type);
    int passed = 0;
    if (column.nulls == null && isBitmap) {
      long span = high - low;
      for (int row = 0; row < column.size; row++) {
        long place = words[row] - low;
        if (place >= 0 && place <= span) {
          kept[passed] = row;
          passed += (int) (bits[(int) (place >>> 6)] >>> place) & 1;
        }
      }
      return passed;
    }
    for (int row = 0; row < column.size; row++) {
      kept[passed] = row;
      passed += (column.isNull(row) ? hasNull : mayHave(words[row])) ? 1 : 0;
    }
    return passed;
  }

  private boolean mayHave(long word) {
    if (word < low || word > high) {
      return false;
    } else if (isBitmap) {
      return (bits[(int) ((word - low) >>> 6)] >>> (word - low) & 1) != 0;
    }
    long hash = Hashes.mix(word);
    long mask = bloomBits(hash);
    return (bits[WordTable.home(hash, bits.length)] & mask) == mask;
  }
}
