package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeCursor;
import java.util.Arrays;
import java.util.List;

/** Merges sorted changes, adds up the weights of equal rows, and drops the rows that cancel. */
final class NettingMerge implements ChangeCursor {
  /** A binary heap of the inputs that have rows left, and their current rows. */
  private final ChangeCursor[] inputs;

  private final byte[][] heads;
  private int size;
  private byte[] row = new byte[0];
  private long weight;

  NettingMerge(List<ChangeCursor> sorted) {
    inputs = new ChangeCursor[sorted.size()];
    heads = new byte[sorted.size()][];
    for (ChangeCursor input : sorted) {
      if (input.next()) {
        inputs[size] = input;
        heads[size++] = input.row();
      }
    }
    for (int i = size / 2 - 1; i >= 0; i--) {
      sink(i, inputs[i], heads[i]);
    }
  }

  @Override
  public boolean next() {
    weight = 0;
    while (weight == 0 && size > 0) {
      row = heads[0];
      do {
        ChangeCursor least = inputs[0];
        weight += least.weight();
        if (least.next()) {
          sink(0, least, least.row());
        } else {
          size--;
          sink(0, inputs[size], heads[size]);
        }
      } while (size > 0 && Arrays.equals(heads[0], row));
    }
    return weight != 0;
  }

  private void sink(int from, ChangeCursor input, byte[] head) {
    int at = from;
    for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
      if (child + 1 < size && Arrays.compareUnsigned(heads[child + 1], heads[child]) < 0) {
        child++;
      }
      if (Arrays.compareUnsigned(head, heads[child]) <= 0) {
        break;
      }
      inputs[at] = inputs[child];
      heads[at] = heads[child];
      at = child;
    }
    inputs[at] = input;
    heads[at] = head;
  }

  @Override
  public byte[] row() {
    return row;
  }

  @Override
  public long weight() {
    return weight;
  }
}
