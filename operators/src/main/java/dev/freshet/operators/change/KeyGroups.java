package dev.freshet.operators.change;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;

/**
 * Maps encoded keys to Flink's key groups. State has one Flink key for each key group, so that its
 * rows can be kept in order.
 */
@Internal
public final class KeyGroups {
  private final int[] flinkKeys;

  public KeyGroups(int count) {
    flinkKeys = new int[count];
    int found = 0;
    for (int key = 1; found < count; key++) {
      int group = groupOfFlinkKey(key);
      if (flinkKeys[group] == 0) {
        flinkKeys[group] = key;
        found++;
      }
    }
  }

  public int count() {
    return flinkKeys.length;
  }

  public int flinkKey(int group) {
    return flinkKeys[group];
  }

  public int groupOfFlinkKey(int key) {
    return KeyGroupRangeAssignment.assignToKeyGroup(key, count());
  }

  /** The key group of the first {@code length} bytes. Checkpoints depend on this hash. */
  public int groupOf(byte[] bytes, int length) {
    return (int) ((Integer.toUnsignedLong(hash(bytes, length)) * count()) >>> 32);
  }

  public static int hash(byte[] bytes, int length) {
    long hash = 0;
    for (int i = 0; i < length; i++) {
      hash = (hash + bytes[i] + 1) * 0x9E3779B97F4A7C15L;
    }
    hash = (hash ^ (hash >>> 29)) * 0xBF58476D1CE4E5B9L;
    return (int) (hash >>> 32);
  }
}
