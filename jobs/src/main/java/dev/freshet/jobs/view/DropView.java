package dev.freshet.jobs.view;

import dev.freshet.jobs.continuous.Checkpoints;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.refresh.Companions;
import dev.freshet.jobs.refresh.RefreshView;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** {@code DROP MATERIALIZED VIEW}. */
@Internal
public final class DropView {
  private DropView() {}

  public static void run(Session session, Statement.DropView statement) {
    if (statement.ifExists() && session.findTable(session.qualify(statement.name())).isEmpty()) {
      return;
    }
    View view = session.view(statement.name());
    if (!statement.cascade()) {
      requireNoDependents(session, view, "Drop them first, or add CASCADE.");
    }
    removeWithDependents(session, view);
  }

  static void requireNoDependents(Session session, View view, String wayOut) {
    List<View> dependents = dependents(session, view);
    if (!dependents.isEmpty()) {
      throw new StatementException("View " + view + " is read by " + dependents + ". " + wayOut);
    }
  }

  private static void removeWithDependents(Session session, View view) {
    for (List<View> left = dependents(session, view);
        !left.isEmpty();
        left = dependents(session, view)) {
      removeWithDependents(session, left.get(0));
    }
    remove(session, view);
  }

  private static List<View> dependents(Session session, View view) {
    return session.views(view.storage().name().getCatalogName()).stream()
        .filter(
            other ->
                other.definition().tables().stream()
                    .anyMatch(base -> base.uuid().equals(view.storage().uuid())))
        .toList();
  }

  static void remove(Session session, View view) {
    ContinuousViews.stop(session, view);

    if (view.isContinuous()) {
      Checkpoints.of(view.storage(), session.config()).delete();
    } else {
      RefreshView.cancel(session, view);
      Companions.dropAll(view.storage().address());
    }
    OwnedTables.purge(view.storage().catalog().catalog(), view.storage().identifier());
  }
}
