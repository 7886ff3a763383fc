package dev.freshet.connectors.diff;

import java.io.Closeable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** The weighted rows of a {@link FileChange}. Their order is the same each time. */
@Internal
public interface ChangedRows extends Closeable {
  boolean next();

  /** Valid until the next call of {@link #next}. It may have more columns than were asked for. */
  RowData row();

  long weight();
}
