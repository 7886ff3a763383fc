package dev.freshet.jobs.view;

import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.refresh.RefreshQueue;
import dev.freshet.jobs.session.Index;
import dev.freshet.jobs.session.KnownViews;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.iceberg.exceptions.NoSuchTableException;

/** {@code WAIT} and {@code CANCEL JOB}. */
@Internal
public final class JobControl {
  private JobControl() {}

  /**
   * Waits for the loads in the current catalog. It fails for a view of the current database that
   * never got its first rows.
   */
  public static void await(Session session) {
    StatementException failure = null;
    for (View view : everything(session, session.catalogs().getCurrentCatalog())) {
      try {
        if (view.isContinuous()
            && view.properties().position().isEmpty()
            && !view.properties().isSuspended()) {
          ContinuousViews.await(session, view, () -> view.properties().position().isPresent());
        } else if (!view.isContinuous()) {
          Polling.until(() -> !RefreshQueue.isRunning(view));
          view.table().refresh();
          ContinuousViews.errorOf(session, view)
              .filter(error -> view.table().currentSnapshot() == null)
              .ifPresent(
                  error -> {
                    throw new ViewFailure(error);
                  });
        }
      } catch (ViewFailure e) {
        if (failure == null
            && view.storage()
                .name()
                .getDatabaseName()
                .equals(session.catalogs().getCurrentDatabase())) {
          failure = StatementException.from("View " + view + " has failed: ", e);
        }
      } catch (NoSuchTableException droppedMeanwhile) {
        // It has no load to wait for.
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /**
   * A view or an index that was still being created is removed. A loaded view is suspended, or a
   * restart would bring its job back.
   */
  public static void cancel(Session session, String text) {
    JobStatusMessage job =
        session.cluster().jobs().stream()
            .filter(
                found ->
                    found.getJobId().toHexString().equalsIgnoreCase(text)
                        && !found.getJobState().isGloballyTerminalState())
            .findAny()
            .orElseThrow(
                () ->
                    new StatementException(
                        "No job " + text + " is running. SHOW JOBS lists the jobs and their ids."));
    Optional<View> owner =
        ViewJob.viewOf(job.getJobName())
            .flatMap(
                name ->
                    session.catalogs().listCatalogs().stream()
                        .flatMap(catalog -> everything(session, catalog).stream())
                        .filter(
                            view ->
                                view.isContinuous()
                                    ? ContinuousViews.jobOf(view)
                                        .equals(Optional.of(job.getJobId()))
                                    : view.toString().equals(name) && RefreshQueue.isCreating(view))
                        .findAny());
    if (owner.isEmpty()) {
      session.cluster().cancel(job.getJobId());
    } else if (owner.get().isContinuous() && owner.get().properties().position().isPresent()) {
      AlterView.suspend(session, owner.get());
    } else {
      DropView.remove(session, owner.get());
    }
  }

  private static List<View> everything(Session session, String catalog) {
    return Stream.concat(
            KnownViews.all(session, catalog).stream(),
            Index.all(session, catalog).stream().map(Index::view))
        .toList();
  }
}
