package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.state.OrderedState;
import org.apache.flink.annotation.Internal;

/** One key's changes in an epoch, and the state of its key group. */
@Internal
public interface Run {
  /** How many ordered maps an operator may use. */
  int AREAS = 4;

  byte[] key();

  /**
   * The input's net changes in layout order. They can be read once, and must be read to the end.
   */
  ChangeCursor changes(int input);

  OrderedState state(int area);
}
