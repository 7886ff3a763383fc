package dev.freshet.connectors.commit;

import org.apache.flink.annotation.Internal;

/** The view's table is not what a commit builds on, so the view must be rebuilt. */
@Internal
public final class CannotContinue extends RuntimeException {
  public CannotContinue(String reason) {
    super(reason);
  }
}
