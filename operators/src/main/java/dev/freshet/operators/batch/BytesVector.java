package dev.freshet.operators.batch;

import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** Text in UTF-8, or binary strings: for each row, the number of an entry in a dictionary. */
@Internal
public final class BytesVector extends Vector {
  public final Dictionary dictionary;

  /** A null row's code need not be that of an entry. */
  public final int[] codes;

  public BytesVector(Dictionary dictionary, int[] codes, int size, boolean @Nullable [] nulls) {
    super(size, nulls);
    this.dictionary = dictionary;
    this.codes = codes;
  }

  @Override
  Vector take(int[] rows, int count, boolean @Nullable [] takenNulls) {
    int[] taken = new int[count];
    for (int i = 0; i < count; i++) {
      taken[i] = codes[rows[i]];
    }
    return new BytesVector(dictionary, taken, count, takenNulls);
  }

  @Override
  public long bytes() {
    return 5L * codes.length + dictionary.data.length + 8L * dictionary.starts.length;
  }

  /** The same values. Nothing is remembered for each entry of a dictionary above the limit. */
  public static Vector unshared(Vector vector, int limit) {
    if (!(vector instanceof BytesVector strings) || strings.dictionary.size <= limit) {
      return vector;
    }
    Dictionary all = strings.dictionary;
    return new BytesVector(
        new Dictionary(all.data, all.starts, all.ends, all.size, false),
        strings.codes,
        strings.size,
        strings.nulls);
  }
}
