package dev.freshet.operators.route;

import dev.freshet.operators.row.ByteSink;
import org.apache.flink.annotation.Internal;

/** Takes changes whose rows are encoded. */
@FunctionalInterface
@Internal
public interface ByteChanges {
  /** The bytes up to {@code distributedEnd} choose the key group. The caller reuses the row. */
  void accept(ByteSink row, int distributedEnd, long weight);
}
