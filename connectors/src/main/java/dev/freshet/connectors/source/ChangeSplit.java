package dev.freshet.connectors.source;

import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.diff.FileChange;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * A piece of an epoch for one reader: a file's changes, a notice for the committer, or, with
 * neither, the unit row.
 *
 * @param ofIndex whether the file is one of the route's index
 * @param emitted the rows that were emitted before the checkpoint
 */
@Internal
public record ChangeSplit(
    String splitId,
    int route,
    @Nullable FileChange change,
    @Nullable CommitNotice notice,
    boolean ofIndex,
    long emitted)
    implements SourceSplit {
  long rows() {
    return change == null ? 0 : change.rows();
  }

  ChangeSplit after(long rows) {
    return new ChangeSplit(splitId, route, change, notice, ofIndex, rows);
  }
}
