package dev.freshet.operators.stage;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** State and changes do not agree. Only a rebuild cures that, so Flink does not try again. */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
@Internal
public final class BrokenState extends RuntimeException {
  public BrokenState() {
    super("a change removes a row that its state does not have");
  }
}
