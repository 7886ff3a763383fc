package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeCursor;
import java.util.List;

/** Merges sorted changes, adds up the weights of equal rows, and drops the rows that cancel. */
final class NettingMerge extends ChangeCursor {
  /** A binary heap of the inputs that have rows left. */
  private final ChangeCursor[] inputs;

  private int size;

  NettingMerge(List<ChangeCursor> sorted) {
    inputs = new ChangeCursor[sorted.size()];
    for (ChangeCursor input : sorted) {
      if (input.next()) {
        inputs[size++] = input;
      }
    }
    for (int i = size / 2 - 1; i >= 0; i--) {
      sink(i, inputs[i]);
    }
  }

  @Override
  public boolean next() {
    while (size > 0) {
      moveTo(inputs[0], 0);
      do {
        ChangeCursor least = inputs[0];
        moveTo(this, weight() + least.weight());
        sink(0, least.next() ? least : inputs[--size]);
      } while (size > 0 && compareRows(inputs[0]) == 0);
      if (weight() != 0) {
        return true;
      }
    }
    return false;
  }

  private void sink(int from, ChangeCursor input) {
    int at = from;
    for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size && inputs[child + 1].compareRows(inputs[child]) < 0) {
        child++;
      }
      if (input.compareRows(inputs[child]) <= 0) {
        break;
      }
      inputs[at] = inputs[child];
      at = child;
    }
    inputs[at] = input;
  }
}
