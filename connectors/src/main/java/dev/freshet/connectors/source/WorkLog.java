package dev.freshet.connectors.source;

import dev.freshet.connectors.format.RefreshRecord;

/** What a continuous view has read for its next commit, since its job last started. */
final class WorkLog {
  private long startMillis;
  private long rows;

  void begin() {
    startMillis = startMillis == 0 ? System.currentTimeMillis() : startMillis;
  }

  void add(long rowsRead) {
    begin();
    rows += rowsRead;
  }

  /** Starts anew. The work ends with the commit's snapshot, whose time is not known yet. */
  RefreshRecord sinceTheLastCommit() {
    begin();
    RefreshRecord work = new RefreshRecord(startMillis, RefreshRecord.CONTINUOUS, "", rows, 0);
    startMillis = 0;
    rows = 0;
    return work;
  }
}
