package dev.freshet.jobs.continuous;

import dev.freshet.jobs.cluster.VertexFigures;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.change.Counter;
import dev.freshet.planner.statement.StatementException;
import java.util.Locale;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;

/** {@code EXPLAIN ANALYZE MATERIALIZED VIEW}: what a continuous view's job has done so far. */
@Internal
public final class JobAnalysis {
  private JobAnalysis() {}

  public static String of(Session session, View view) {
    if (!view.isContinuous()) {
      throw new StatementException(
          "View "
              + view
              + " runs only in a refresh. Use EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW.");
    } else if (!ContinuousViews.isRunning(session, view)) {
      throw new StatementException(
          "View " + view + " has no job to look at. SHOW MATERIALIZED VIEWS gives its state.");
    }
    return VertexFigures.of(session.cluster(), ContinuousViews.jobOf(view).orElseThrow()).stream()
        .map(
            stage ->
                String.format(
                    Locale.ROOT,
                    "%s [rows=%d, bytes_sent=%d, ms=%.1f, state_bytes=%d]%n",
                    stage.name().replaceFirst(" -> \\(?To stage.*", ""),
                    Counter.ROWS_READ.in(stage.counters())
                        + Counter.CHANGES_DRAINED.in(stage.counters()),
                    Counter.BYTES_SHUFFLED.in(stage.counters()),
                    Counter.BUSY_NANOS.in(stage.counters()) / 1e6,
                    stage.stateBytes()))
        .collect(Collectors.joining());
  }
}
