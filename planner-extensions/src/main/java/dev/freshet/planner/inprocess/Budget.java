package dev.freshet.planner.inprocess;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.table.data.GenericRowData;

/** What a plan may use in this process. Nothing is given back, so memory bounds its time too. */
final class Budget {
  /** A cluster reads more than this faster, even after its start. */
  private static final long ROWS_TO_READ = 16_000_000;

  private static final int ROW_BYTES = 48;
  private static final int FIELD_BYTES = 4;

  /** The plan is too large. */
  static final class Spent extends RuntimeException {
    Spent() {
      super(null, null, false, false);
    }
  }

  private final AtomicLong bytes;
  private long rowsToRead = ROWS_TO_READ;

  Budget(long bytes) {
    this.bytes = new AtomicLong(bytes);
  }

  /** Pays for a row, but not for the values that are put in it. */
  GenericRowData newRow(int width) {
    spend(ROW_BYTES + (long) FIELD_BYTES * width);
    return new GenericRowData(width);
  }

  /** Pays for a pair of rows that a join has turned down, as if it had kept it. */
  void mismatch() {
    spend(ROW_BYTES);
  }

  void spend(long amount) {
    if (bytes.addAndGet(-amount) < 0) {
      throw new Spent();
    }
  }

  /** Gives up before a scan that is too long, or that keeps all its rows and cannot hold them. */
  void read(long rows, boolean keepsAll) {
    rowsToRead -= rows;
    if (rowsToRead < 0 || (keepsAll && rows * 2 * ROW_BYTES > bytes.get())) {
      throw new Spent();
    }
  }
}
