package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.OrderedState;
import dev.freshet.operators.state.StageState;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Walks one key group's buffered changes key by key, across all inputs. */
final class GroupDrain implements Run {
  private final int group;
  private final StageState state;
  private final KeyCursor[] inputs;
  private byte[] key = new byte[0];
  private boolean emptyKeyOwed;

  /** Starts after the key {@code done}, if there is one. */
  GroupDrain(
      int group,
      StageState state,
      List<InputBuffer> buffers,
      List<RowCodec> codecs,
      byte @Nullable [] done,
      boolean hasEmptyKey) {
    this.group = group;
    this.state = state;
    this.emptyKeyOwed = hasEmptyKey && done == null;
    this.inputs = new KeyCursor[buffers.size()];
    for (int i = 0; i < inputs.length; i++) {
      KeyCursor input = new KeyCursor(buffers.get(i).read(group), codecs.get(i));
      while (done != null && input.ahead && Arrays.compareUnsigned(input.nextKey(), done) <= 0) {
        input.ahead = input.sorted.next();
      }
      inputs[i] = input;
    }
  }

  int group() {
    return group;
  }

  /** The changes handed out so far, as a measure of work. */
  long changesRead() {
    long total = 0;
    for (KeyCursor input : inputs) {
      total += input.read;
    }
    return total;
  }

  boolean nextKey() {
    byte[] least = emptyKeyOwed ? new byte[0] : null;
    emptyKeyOwed = false;
    for (KeyCursor input : inputs) {
      // Keys are prefix-free, so a row compares with another row's key as its own key would.
      if (input.ahead && (least == null || Arrays.compareUnsigned(input.sorted.row(), least) < 0)) {
        least = input.nextKey();
      }
    }
    if (least != null) {
      key = least;
    }
    return least != null;
  }

  @Override
  public byte[] key() {
    return key;
  }

  @Override
  public ChangeCursor changes(int input) {
    return inputs[input];
  }

  @Override
  public OrderedState state(int area) {
    return state.area(group, area);
  }

  /** Ends at each change of key, and goes on once the drain has reached the next. */
  private final class KeyCursor implements ChangeCursor {
    private final ChangeCursor sorted;
    private final RowCodec codec;
    private boolean ahead;
    private byte[] row = new byte[0];
    private long weight;
    private long read;

    KeyCursor(ChangeCursor sorted, RowCodec codec) {
      this.sorted = sorted;
      this.codec = codec;
      this.ahead = sorted.next();
    }

    byte[] nextKey() {
      return codec.keyOf(sorted.row());
    }

    @Override
    public boolean next() {
      if (!ahead || !RowCodec.hasKey(sorted.row(), key)) {
        return false;
      }
      row = sorted.row();
      weight = sorted.weight();
      ahead = sorted.next();
      read++;
      return true;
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
}
