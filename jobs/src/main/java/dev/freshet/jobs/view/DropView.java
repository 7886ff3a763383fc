package dev.freshet.jobs.view;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.OwnedTables;
import dev.freshet.connectors.catalog.Removal;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.jobs.continuous.Checkpoints;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.refresh.RefreshQueue;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.KnownViews;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code DROP MATERIALIZED VIEW}. */
@Internal
public final class DropView {
  private static final Logger LOG = LoggerFactory.getLogger(DropView.class);

  private DropView() {}

  public static void run(Session session, Statement.DropView statement) {
    ObjectIdentifier name = session.qualify(statement.name());
    if (session.findTable(name).isEmpty()
        && (Recovery.finishDrop(session, name) || statement.ifExists())) {
      return;
    }
    View view = session.view(statement.name());
    if (!statement.cascade()) {
      requireNoDependents(session, view, "Drop them first, or add CASCADE.");
    }
    try {
      removeWithDependents(session, view);
    } catch (NoSuchTableException meanwhile) {
      run(session, statement);
    }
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
    return Stream.concat(
            Stream.of(view.storage().name().getCatalogName()),
            view.properties().readers().stream().map(SourceState::catalog).filter(Objects::nonNull))
        .distinct()
        .flatMap(catalog -> KnownViews.all(session, catalog).stream())
        .filter(other -> other.definition().reads(view.storage().uuid()))
        .toList();
  }

  /** Runs the first load of a new view or index, and removes it if that fails. */
  public static void unlessItFails(Session session, View view, Runnable load) {
    try {
      load.run();
    } catch (RuntimeException e) {
      try {
        remove(session, view);
      } catch (RuntimeException alreadyGone) {
        LOG.info("Cannot remove {}", view, alreadyGone);
      }
      throw e;
    }
  }

  public static void remove(Session session, View view) {
    TableIdentifier table = view.storage().identifier();
    retire(session, view, () -> OwnedTables.drop(view.storage().iceberg(), table));
    if (!HiddenTables.contains(table)) {
      session.marks(view.storage().name()).remove(table.name());
    }
  }

  private static boolean isStillThere(View view) {
    return view.reloaded()
        .filter(now -> now.storage().uuid().equals(view.storage().uuid()))
        .isPresent();
  }

  /**
   * Stops a view, takes its name away in one step, and then removes all that is its own. It fails
   * with a {@link NoSuchTableException} if the name is no longer this view's.
   */
  static void retire(Session session, View view, Supplier<Removal> step) {
    Removal removal;
    synchronized (ViewService.get().jobLock(view.storage().uuid())) {
      if (!isStillThere(view)) {
        throw new NoSuchTableException("Another statement has dropped or replaced %s.", view);
      }
      boolean wasRunning = ContinuousViews.isRunning(session, view);
      ContinuousViews.stop(session, view);
      RefreshQueue.cancel(session, view);
      try {
        removal = step.get();
      } catch (CatalogFault.Explained refused) {
        if (wasRunning && isStillThere(view)) {
          ContinuousViews.start(session, view);
        }
        throw refused;
      }
    }
    view.storage().catalog().catalog().invalidateTable(view.storage().identifier());
    OpenCatalogs.changed(view.storage().address());
    ViewService.get().hints().changed(view.storage().name());
    // A refresh that began meanwhile could still create a companion.
    RefreshQueue.cancel(session, view);
    view.withdraw(session);
    if (view.isContinuous()) {
      Checkpoints.of(view.storage(), session.config()).delete();
    }
    removal.finish(
        view.storage().iceberg(), HiddenTables.databaseOf(view.storage().identifier().namespace()));
  }
}
