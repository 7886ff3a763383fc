package dev.freshet.operators.batch;

import org.apache.flink.annotation.Internal;

/**
 * The values that a filter looks for in one column, as {@link LongVector} holds them. By them a
 * scan passes over pages, however many they are. Threads may share it.
 */
@Internal
public interface WholeKeys {
  /** About how many there are. */
  long count();

  boolean hasNull();

  /** Both ends count. */
  boolean hasBetween(long least, long greatest);
}
