package dev.freshet.jobs.continuous;

import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.EmbeddedCluster;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;

/**
 * How many tasks a continuous view's stages get. Each costs threads, files and network memory, so
 * unless a user has chosen a parallelism, it follows the size of the tables.
 */
@Internal
public final class JobSize {
  private static final long ROWS_PER_TASK = 250_000;

  private JobSize() {}

  /** Empty where the session's parallelism holds. */
  static Optional<Integer> of(ViewProperties view, Configuration session, long baseRows) {
    return view.text(ViewProperties.PARALLELISM)
        .map(Integer::valueOf)
        .or(
            () ->
                session
                    .getOptional(EmbeddedCluster.CHOSEN_PARALLELISM)
                    .filter(session.get(CoreOptions.DEFAULT_PARALLELISM)::equals)
                    .map(most -> (int) Math.min(most, 1 + baseRows / ROWS_PER_TASK)));
  }

  /** Whether a new job would have more tasks than the present one. */
  public static boolean isOutgrown(Session session, View view, List<LakeTable> bases) {
    ViewProperties properties = view.properties();
    return properties.text(ViewProperties.SIZED_TO).isPresent()
        && of(properties, session.config(), LakeTable.rowsOf(bases)).orElse(0)
            > properties.number(ViewProperties.SIZED_TO, 0);
  }
}
