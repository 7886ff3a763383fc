package dev.freshet.operators.change;

import org.apache.flink.annotation.Internal;

/** Changes, one at a time: an encoded row and its signed weight. */
@Internal
public interface ChangeCursor {
  /** Moves to the next change, or returns false at the end. */
  boolean next();

  /** The current row, which the caller may keep. */
  byte[] row();

  long weight();
}
