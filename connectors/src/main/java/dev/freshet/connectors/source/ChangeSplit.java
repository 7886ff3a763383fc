package dev.freshet.connectors.source;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.format.ViewProperties;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.jspecify.annotations.Nullable;

/**
 * A piece of an epoch for one reader: a file's changes, a notice for the committer, or, with
 * neither, the unit row.
 *
 * @param ofIndex whether the file is one of the route's index
 * @param emitted in version 1, how many rows of Iceberg's row reader came before the checkpoint
 * @param position the row position in the file from which it goes on
 */
@Internal
public record ChangeSplit(
    String splitId,
    int route,
    @Nullable FileChange change,
    @Nullable CommitNotice notice,
    boolean ofIndex,
    long emitted,
    long position)
    implements SourceSplit {
  ChangeSplit(
      String splitId,
      int route,
      @Nullable FileChange change,
      @Nullable CommitNotice notice,
      boolean ofIndex) {
    this(splitId, route, change, notice, ofIndex, 0, 0);
  }

  long rows() {
    return change == null ? 0 : change.rows();
  }

  /** The same notice, with a record of the work that leads to its commit. */
  ChangeSplit noting(RefreshRecord work) {
    CommitNotice plain = requireNonNull(notice);
    Map<String, String> properties = new HashMap<>(plain.properties());
    properties.put(ViewProperties.REFRESH, Json.write(work));
    return new ChangeSplit(
        splitId,
        route,
        null,
        new CommitNotice(plain.position(), plain.replacesAll(), properties, plain.onlyWithRows()),
        false);
  }

  ChangeSplit from(long next) {
    return new ChangeSplit(splitId, route, change, notice, ofIndex, 0, next);
  }
}
