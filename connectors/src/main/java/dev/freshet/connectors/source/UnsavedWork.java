package dev.freshet.connectors.source;

/** Tells whether a checkpoint of a view's job would do anything that the last one has not. */
final class UnsavedWork {
  /** The first checkpoint that holds all of the latest epoch. */
  private long savedBy = Long.MAX_VALUE;

  private long completed = -1;

  /** A commit waits for word of a checkpoint, and Flink may lose that word. */
  private boolean commitWaits;

  boolean exists() {
    return completed < savedBy || commitWaits;
  }

  void epochOpened() {
    savedBy = Long.MAX_VALUE;
  }

  void checkpointBeganBetweenEpochs(long id) {
    savedBy = Math.min(savedBy, id);
  }

  void checkpointEnded(long id) {
    completed = Math.max(completed, id);
  }

  void committerHolds(boolean aCommit) {
    commitWaits = aCommit;
  }
}
