package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.batch.WeightedSink;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.change.Counter;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.refresh.RefreshPlans;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * The row of {@code CHECK MATERIALIZED VIEW}: the view's rows against its query on the recorded
 * snapshots.
 */
@Internal
public record CheckView(long missing, long extra) {
  public static CheckView run(Session session, View view) {
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      RefreshedView target = RefreshedView.of(session, view);
      Position position =
          view.properties()
              .position()
              .orElseThrow(
                  () ->
                      new StatementException(
                          "It records no position: it has not been built, or was last refreshed in part."));
      long time = view.properties().number(ViewProperties.AS_OF, 0);
      QueryPlanner planner = target.planner();
      RefreshPlan plan =
          RefreshPlan.of(
              view.definition(),
              view.table().schema(),
              RefreshMode.FULL,
              TableSizes.NONE,
              planner,
              time);
      Map<Integer, TableStep> steps = new HashMap<>();
      for (Input base : target.baseTables(catalogs)) {
        base.gapFrom(position)
            .ifPresent(
                gap -> {
                  throw new StatementException(gap + ". Bring the view up to date first.");
                });
        plan.needs().get(steps.size()).requireColumns(base.table().schema(), base.name());
        steps.put(
            steps.size(), base.at(position).stepFrom(null).during(RollingWindow.Step.at(time)));
      }
      int self = steps.size();
      steps.put(self, new TableStep("stored", view.table(), view.table().currentSnapshot(), null));
      return of(
          new BatchJobs(session.cluster(), planner, view.toString(), null)
              .runOnFlinksOperators(
                  RefreshPlans.mismatch(plan.whole(), self, new Reads(steps)),
                  "check",
                  new WeightedSink()));
    } catch (IOException | RuntimeException e) {
      throw StatementException.from("Cannot check view " + view + ": ", e);
    }
  }

  /** The view's rows against those that the attempt would compute. */
  static CheckView of(Attempt attempt) {
    int self = attempt.inputs().size();
    return of(
        attempt
            .jobs()
            .write(
                reads -> Optional.of(RefreshPlans.mismatch(attempt.plan().whole(), self, reads)),
                attempt.reads(attempt.view, false),
                "check",
                WeightedSink::new)
            .orElseThrow());
  }

  private static CheckView of(Map<String, Object> counters) {
    return new CheckView(Counter.ROWS_ADDED.in(counters), Counter.ROWS_REMOVED.in(counters));
  }
}
