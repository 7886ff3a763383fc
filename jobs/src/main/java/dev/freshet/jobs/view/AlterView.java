package dev.freshet.jobs.view;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.refresh.RefreshPlan;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.statement.StatementException;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.UpdateProperties;

/** {@code ALTER MATERIALIZED VIEW}. */
@Internal
public final class AlterView {
  private AlterView() {}

  public static void suspend(Session session, View view) {
    view.table().updateProperties().set(ViewProperties.SUSPENDED, "true").commit();
    OpenCatalogs.changed(view.storage().address());
    ContinuousViews.stop(session, view);
  }

  /**
   * It also restarts a view that has failed or was stopped, and marks one that another engine has
   * registered or renamed.
   */
  public static void resume(Session session, View view) {
    if (view.properties().isSuspended()) {
      view.table().updateProperties().remove(ViewProperties.SUSPENDED).commit();
      OpenCatalogs.changed(view.storage().address());
    }
    ObjectIdentifier name = view.storage().name();
    session.marks(name).add(name.getObjectName());
    if (view.isContinuous()) {
      ContinuousViews.start(session, view);
    }
  }

  public static void set(Session session, View view, Map<String, String> given) {
    try {
      Map<String, String> properties =
          ViewOptions.toTableProperties(
              session, view.storage().name(), given, !view.isContinuous());
      new ViewProperties(properties)
          .refreshMode()
          .ifPresent(
              mode ->
                  RefreshPlan.of(
                      view.definition(),
                      view.table().schema(),
                      mode,
                      TableSizes.of(view.properties()),
                      QueryPlanner.of(view.definition(), new Configuration()),
                      view.properties().nextTime()));
      boolean rescales =
          properties.containsKey(ViewProperties.PARALLELISM)
              && !Objects.equals(
                  properties.get(ViewProperties.PARALLELISM),
                  view.properties().all().get(ViewProperties.PARALLELISM));
      UpdateProperties update = view.table().updateProperties();
      properties.forEach(update::set);
      update.commit();
      OpenCatalogs.changed(view.storage().address());
      if (rescales) {
        ContinuousViews.restart(session, view);
      }
    } catch (RuntimeException e) {
      throw StatementException.from("Cannot alter view " + view + ": ", e);
    }
  }
}
