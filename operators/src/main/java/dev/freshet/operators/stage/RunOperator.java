package dev.freshet.operators.stage;

import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.row.Layout;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * An operator that takes all of one key's changes in an epoch at once, and emits their net effect.
 * It emits only rows of the old result or of the new one, so no expression sees a passing value.
 */
@Internal
public interface RunOperator {
  void process(Run run, ChangeBatcher out);

  /**
   * Whether it has a result for the empty key even without input, and so gets that run each epoch.
   */
  default boolean alwaysHasEmptyKey() {
    return false;
  }

  /** Finishes what it has put off and needs the state of the last run for. Its key group ends. */
  default void endGroup(ChangeBatcher out) {}

  /** Emits whatever it holds back, ahead of a barrier or of the end of an epoch. */
  default void flush(ChangeBatcher out) {}

  default void close() throws Exception {}

  /** An operator's description, which travels to its tasks. */
  interface Factory extends Serializable {
    /** The layout of each input. Their keys must have the same encoding. */
    List<Layout> layouts();

    RunOperator open(Outlet outlet);

    /** The same where no epoch follows the first, so that it need not prepare for one. */
    default RunOperator openForOneEpoch(Outlet outlet) {
      return open(outlet);
    }

    /** How many ordered maps it uses. */
    default int areas() {
      return Run.AREAS;
    }

    /** Whether changes pile up, and cancel, until an epoch that commits. */
    default boolean waitsForCommit() {
      return false;
    }
  }
}
