package dev.freshet.connectors.diff;

import dev.freshet.operators.batch.Batch;
import java.io.Closeable;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** The weighted rows of a {@link FileChange}, in the order of the file. */
@Internal
public interface ChangedBatches extends Closeable {
  /**
   * The next rows, or null at the end: the selection's columns, then a weight of 1 or -1. A batch
   * has from one to {@link Batch#TARGET_ROWS} rows, and the caller may keep it.
   */
  default @Nullable Batch next() {
    return next(Batch.TARGET_ROWS);
  }

  /** The same with at most so many rows, from one to {@link Batch#TARGET_ROWS}. */
  @Nullable Batch next(int most);

  /** The row position in the file from which a new reader gives the rows not yet returned. */
  long position();

  /** The changed rows so far that were not pruned, whether or not they passed the row filters. */
  long rowsRead();

  /** So far, of the data file. Iceberg's row reader does not tell, so all of its range counts. */
  long bytesRead();
}
