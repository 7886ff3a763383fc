package dev.freshet.planner.query;

import org.apache.flink.annotation.Internal;

/** A construct that Freshet cannot keep right from changes alone, and a way out. */
@Internal
public final class Unsupported extends RuntimeException {
  private final String construct;
  private final String wayOut;

  public Unsupported(String construct, String wayOut) {
    super(construct + " cannot be maintained incrementally. " + wayOut);
    this.construct = construct;
    this.wayOut = wayOut;
  }

  public String construct() {
    return construct;
  }

  public String wayOut() {
    return wayOut;
  }
}
