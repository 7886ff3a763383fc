package dev.freshet.connectors.format;

import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * A scan of a base table by a refresh, which read many rows to find those of a few keys.
 *
 * @param keyId the field id of the key's column
 * @param columnIds those of all the columns that it read
 */
@Internal
public record SlowLookup(
    String tableUuid,
    int keyId,
    List<Integer> columnIds,
    long keys,
    long rowsRead,
    long rowsFound) {
  /** Whether both are scans for the same thing. */
  public boolean isLike(SlowLookup other) {
    return tableUuid.equals(other.tableUuid)
        && keyId == other.keyId
        && columnIds.equals(other.columnIds);
  }
}
