package dev.freshet.operators.stage;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.route.ByteChanges;
import dev.freshet.operators.row.ByteSink;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A few keys' changes on their way between fused operators. A hot key's go through an external
 * sort.
 */
final class RunBuffer implements ByteChanges {
  private static final int MEMORY_BYTES = 4 << 20;
  private static final int ROW_OVERHEAD = 64;

  /** Its row is a stretch of the array. */
  @SuppressWarnings("ArrayRecordComponent") // Changes are compared by their rows.
  private record Change(byte[] array, int start, int end, long weight) {
    int compareRows(Change other) {
      return Arrays.compareUnsigned(array, start, end, other.array, other.start, other.end);
    }
  }

  private final int number;
  private final boolean comesNetted;
  private final List<Change> changes = new ArrayList<>();
  private @Nullable Run run;
  private long bytes;
  private boolean spilled;

  /**
   * @param number picks one of the run's sorters
   * @param comesNetted whether the rows come in order, and each once
   */
  RunBuffer(int number, boolean comesNetted) {
    this.number = number;
    this.comesNetted = comesNetted;
  }

  void begin(Run next) {
    run = next;
  }

  @Override
  public void accept(ByteSink row, int distributedEnd, long weight) {
    add(new Change(row.toArray(), 0, row.size(), weight));
  }

  /** Takes the cursor's present change. */
  void add(ChangeCursor from) {
    add(new Change(from.array(), from.start(), from.end(), from.weight()));
  }

  private void add(Change change) {
    changes.add(change);
    bytes += change.end - change.start + ROW_OVERHEAD;
    if (bytes > MEMORY_BYTES) {
      spill();
    }
  }

  private void spill() {
    Run current = requireNonNull(run);
    ByteSink block = new ByteSink();
    changes.forEach(
        change ->
            ChangeBlock.append(
                change.array, change.start, change.end - change.start, change.weight, block));
    current.sorter(number).add(current.group(), block.toArray());
    current.sorter(number).flush();
    changes.clear();
    bytes = 0;
    spilled = true;
  }

  /** The net changes in byte order. They may be read more than once. */
  ChangeCursor read() {
    if (spilled) {
      if (!changes.isEmpty()) {
        spill();
      }
      Run current = requireNonNull(run);
      InputBuffer sorter = current.sorter(number);
      while (sorter.prepare(current.group())) {
        // Each round merges some spills.
      }
      return sorter.read(current.group());
    }
    if (!comesNetted) {
      changes.sort(Change::compareRows);
    }
    return new ChangeCursor() {
      private int next;

      @Override
      public boolean next() {
        while (next < changes.size()) {
          Change first = changes.get(next++);
          long weight = first.weight;
          while (!comesNetted
              && next < changes.size()
              && first.compareRows(changes.get(next)) == 0) {
            weight += changes.get(next++).weight;
          }
          if (weight != 0) {
            moveTo(first.array, first.start, first.end, weight);
            return true;
          }
        }
        return false;
      }
    };
  }

  void clear() {
    if (spilled) {
      requireNonNull(run).sorter(number).clear(run.group());
    }
    spilled = false;
    changes.clear();
    bytes = 0;
  }
}
