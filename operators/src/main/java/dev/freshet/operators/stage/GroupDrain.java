package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.OrderedState;
import dev.freshet.operators.state.StageState;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Walks one key group's buffered changes key by key, across all inputs. */
final class GroupDrain implements Run {
  private final int group;
  private final IntFunction<OrderedState> areas;
  private final IntFunction<InputBuffer> sorters;
  private final KeyCursor[] inputs;
  private byte[] key = new byte[0];
  private boolean emptyKeyOwed;

  /** A bit for each area whose end the keys have passed. They only rise, so it stays set. */
  private int areasPassed;

  /** Starts after the key {@code done}, if there is one. */
  GroupDrain(
      int group,
      IntFunction<OrderedState> areas,
      List<ChangeCursor> sorted,
      IntFunction<InputBuffer> sorters,
      List<RowCodec> codecs,
      byte @Nullable [] done,
      boolean hasEmptyKey) {
    this.group = group;
    this.areas = areas;
    this.sorters = sorters;
    this.emptyKeyOwed = hasEmptyKey && done == null;
    this.inputs = new KeyCursor[sorted.size()];
    for (int i = 0; i < inputs.length; i++) {
      inputs[i] = new KeyCursor(sorted.get(i), codecs.get(i));
      if (done != null) {
        inputs[i].skipThrough(done);
      }
    }
  }

  @Override
  public int group() {
    return group;
  }

  /** The changes handed out so far, as a measure of work. */
  long changesRead() {
    long total = 0;
    for (KeyCursor input : inputs) {
      total += input.changesRead();
    }
    return total;
  }

  boolean nextKey() {
    byte[] least = emptyKeyOwed ? new byte[0] : null;
    emptyKeyOwed = false;
    for (KeyCursor input : inputs) {
      least = input.least(least);
    }
    if (least == null) {
      return false;
    }
    key = least;
    for (KeyCursor input : inputs) {
      input.beginKey(least);
    }
    return true;
  }

  @Override
  public byte[] key() {
    return key;
  }

  @Override
  public boolean hasChanges(int input) {
    return inputs[input].hasMore();
  }

  @Override
  public ChangeCursor changes(int input) {
    return inputs[input];
  }

  @Override
  public OrderedState state(int area) {
    return areas.apply(area);
  }

  @Override
  public boolean comesLast(int area) {
    int bit = 1 << StageState.indexOf(area);
    if ((areasPassed & bit) == 0 && state(area).endsBefore(key)) {
      areasPassed |= bit;
    }
    return (areasPassed & bit) != 0;
  }

  @Override
  public void forgetEnd(int area) {
    areasPassed &= ~(1 << StageState.indexOf(area));
  }

  @Override
  public InputBuffer sorter(int number) {
    return sorters.apply(number);
  }
}
