package dev.freshet.operators.locality;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.state.OrderedState;
import dev.freshet.operators.state.StageState;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * An input without a provider: each change goes to its key's place in state as it arrives. That is
 * sequential when the input is already in key order, and a random access for each row otherwise.
 */
@Internal
public final class ArrivalBuffer implements InputBuffer {
  private final StageState state;
  private final int area;

  public ArrivalBuffer(StageState state, int area) {
    this.state = state;
    this.area = area;
  }

  @Override
  public void add(int group, byte[] block) {
    OrderedState pending = state.area(group, area);
    ChangeCursor changes = ChangeBlock.read(List.of(block).iterator());
    while (changes.next()) {
      pending.add(changes.row(), changes.weight());
    }
  }

  @Override
  public long dirtyBytes() {
    return 0;
  }

  @Override
  public void flush() {}

  @Override
  public boolean prepare(int group) {
    return false;
  }

  @Override
  public ChangeCursor read(int group) {
    return state.area(group, area).scan(new byte[0]);
  }

  @Override
  public void clear(int group) {
    state.area(group, area).clear();
  }
}
