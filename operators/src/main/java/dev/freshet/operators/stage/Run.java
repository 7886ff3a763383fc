package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.state.OrderedState;
import org.apache.flink.annotation.Internal;

/** One key's changes in an epoch, and the state of its key group. */
@Internal
public interface Run {
  /** How many ordered maps an operator may use, each with an annex. */
  int AREAS = 4;

  int group();

  byte[] key();

  /** Whether the input may have changes. It holds until they are read. */
  boolean hasChanges(int input);

  /**
   * The input's net changes in layout order. They can be read once, and must be read to the end.
   */
  ChangeCursor changes(int input);

  OrderedState state(int area);

  /**
   * Whether all of an area's entries come before the key, as in a backfill. Each entry must start
   * with the key of the run that stored it, and this run must have stored none there yet.
   */
  boolean comesLast(int area);

  /**
   * Makes {@link #comesLast} look again, and so lifts its conditions for what was stored till now.
   */
  void forgetEnd(int area);

  /** An external sort for what does not fit in memory. It must be cleared before the run ends. */
  InputBuffer sorter(int number);
}
