package dev.freshet.operators.batch;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Numbered byte strings: entry {@code i} is {@code data} from {@code starts[i]} up to {@code
 * ends[i]}. Two entries may be equal.
 */
@Internal
public final class Dictionary {
  public final byte[] data;
  public final int[] starts;
  public final int[] ends;
  public final int size;

  /**
   * Whether many batches refer to this same object, so that it pays to remember what was computed
   * for an entry.
   */
  public final boolean shared;

  /** Each entry's hash, once someone has computed them. Threads may each do so. */
  public volatile long @Nullable [] hashes;

  public Dictionary(byte[] data, int[] starts, int[] ends, int size, boolean shared) {
    this.data = data;
    this.starts = starts;
    this.ends = ends;
    this.size = size;
    this.shared = shared;
  }

  public byte[] copyOf(int entry) {
    return Arrays.copyOfRange(data, starts[entry], ends[entry]);
  }
}
