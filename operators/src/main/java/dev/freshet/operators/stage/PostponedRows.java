package dev.freshet.operators.stage;

import dev.freshet.operators.state.OrderedState;
import dev.freshet.operators.state.StageState;
import org.apache.flink.annotation.Internal;

/**
 * Changes to an input's {@link KeyRows} that wait in a small map beside them.
 *
 * <p>Changes with scattered keys would each read a page of state, write it, and send it with the
 * next checkpoint. Where nobody needs a row's earlier count they gather here instead. They settle
 * among the stored rows when their key is read, or a whole page of them at a time, and only then is
 * the removal of a row that is not there noticed.
 */
@Internal
public final class PostponedRows {
  /** Changes wait in one page for this many of the stored rows. */
  private static final int STORED_PAGES = 10;

  private final OrderedState stored;
  private final OrderedState waiting;
  private final Run run;
  private final int area;

  PostponedRows(Run run, int input) {
    this.run = run;
    this.area = KeyRows.areaOf(input);
    this.stored = run.state(area);
    this.waiting = run.state(area + StageState.ANNEX);
  }

  /**
   * Whether the run's changes had better wait. Those past the last stored key are cheap as it is.
   */
  public static boolean pay(Run run, int input) {
    int area = KeyRows.areaOf(input);
    return run.state(area).areChangesScattered() && !run.comesLast(area);
  }

  /** Makes the stored rows of the run's key whole. It must come before they are read. */
  public static void settle(Run run, int input) {
    if (!run.comesLast(KeyRows.areaOf(input) + StageState.ANNEX)) {
      new PostponedRows(run, input).settleKey();
    }
  }

  private void settleKey() {
    for (OrderedState.Cursor first = waiting.scan(run.key());
        first.next();
        first = waiting.scan(run.key())) {
      settleRow(first.row());
    }
  }

  void add(byte[] row, long weight) {
    if (waiting.isFullAt(row) && waiting.roughLeaves() * STORED_PAGES >= stored.roughLeaves()) {
      waiting.keysBeside(row).forEach(this::settleRow);
    }
    waiting.add(row, weight);
  }

  private void settleRow(byte[] row) {
    long weight = waiting.count(row);
    waiting.remove(row);
    KeyRows.add(stored, row, weight);
    run.forgetEnd(area);
  }
}
