package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeCursor;
import org.apache.flink.annotation.Internal;

/** Holds one input's changes until their epoch ends. */
@Internal
public interface InputBuffer {
  void add(int group, byte[] block);

  /** The bytes that only {@link #flush} can take out of memory. */
  long dirtyBytes();

  /** Moves what is in memory to keyed state. An open {@link #read} stays valid. */
  void flush();

  /**
   * Does one bounded piece of the work that must precede {@link #read}; false when none is left.
   */
  boolean prepare(int group);

  /** A key group's net changes, in byte order. */
  ChangeCursor read(int group);

  void clear(int group);
}
