package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.commit.CannotContinue;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.session.Polling;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.util.PropertyUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code REFRESH MATERIALIZED VIEW}, and its {@code EXPLAIN}. */
@Internal
public final class RefreshView {
  private static final Logger LOG = LoggerFactory.getLogger(RefreshView.class);
  private static final int ATTEMPTS = 3;

  /**
   * The views being refreshed in this process, by UUID. Between processes, the commit's fence
   * decides.
   */
  private static final Set<String> BUSY = ConcurrentHashMap.newKeySet();

  private RefreshView() {}

  public static boolean isRunning(View view) {
    return BUSY.contains(view.storage().uuid());
  }

  /** Stops this process's refreshes of the view, and waits until none is left. */
  public static void cancel(Session session, View view) {
    Polling.until(
        () -> {
          if (isRunning(view)) {
            session.cluster().jobs().stream()
                .map(JobStatusMessage::getJobId)
                .filter(
                    id ->
                        ViewJob.find(id)
                            .filter(job -> job.view().equals(view.toString()))
                            .isPresent())
                .forEach(session.cluster()::cancel);
          }
          return !isRunning(view);
        });
  }

  public static String explain(Session session, Statement.RefreshView statement) {
    View view = refreshedView(session, statement);
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Refresh refresh = new Refresh(RefreshedView.of(session, view), catalogs, statement);
      return refresh.explain(refresh.decide());
    } catch (IOException | RuntimeException e) {
      throw failure(view, e);
    }
  }

  public static RefreshResult run(Session session, Statement.RefreshView statement) {
    View view =
        statement.force() && statement.range() == null
            ? session.view(statement.name())
            : refreshedView(session, statement);
    try {
      return view.isContinuous() ? rebuild(session, view) : run(session, view, statement);
    } catch (RuntimeException e) {
      throw failure(view, e);
    }
  }

  private static RefreshResult rebuild(Session session, View view) {
    long start = System.nanoTime();
    ContinuousViews.rebuild(session, view);
    Snapshot snapshot = view.table().currentSnapshot();
    return new RefreshResult(
        RefreshMode.FULL.name(),
        "FORCE was given",
        0,
        PropertyUtil.propertyAsLong(snapshot.summary(), SnapshotSummary.ADDED_RECORDS_PROP, 0),
        RefreshResult.rowsReplacedBy(snapshot),
        (System.nanoTime() - start) / 1_000_000,
        0);
  }

  /** Its failures do not name the view. */
  public static RefreshResult run(Session session, View view, Statement.RefreshView statement) {
    long start = System.nanoTime();
    RefreshedView target = RefreshedView.of(session, view);
    if (statement.waits()) {
      return runAlone(target, statement, start);
    }
    Decision expected;
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      expected = new Refresh(target, catalogs, statement).decide();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    new Thread(
            () -> {
              try {
                runAlone(target, statement, start);
              } catch (RuntimeException recordedInTheView) {
                LOG.debug("A background refresh failed", recordedInTheView);
              }
            },
            "refresh " + view)
        .start();
    return new RefreshResult(
        expected.label(),
        expected.reason() + "; running in the background",
        0,
        0,
        0,
        (System.nanoTime() - start) / 1_000_000,
        0);
  }

  private static RefreshResult runAlone(
      RefreshedView target, Statement.RefreshView statement, long start) {
    Polling.until(() -> BUSY.add(target.address().uuid()));
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      try {
        return attempts(target, catalogs, statement, start);
      } catch (IOException | RuntimeException e) {
        LOG.warn("The refresh of {} failed", target.name(), e);
        if (!(e instanceof StatementException && statement.range() != null)) {
          catalogs
              .current(target.address())
              .updateProperties()
              .set(ViewProperties.ERROR, StatementException.describe(e))
              .commit();
        }
        throw e;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      BUSY.remove(target.address().uuid());
    }
  }

  private static RefreshResult attempts(
      RefreshedView target, OpenCatalogs catalogs, Statement.RefreshView statement, long start)
      throws IOException {
    for (int attempt = 1; ; attempt++) {
      Refresh refresh = new Refresh(target, catalogs, statement);
      try {
        return refresh.run(refresh.decide(), start);
      } catch (CannotContinue overtaken) {
        if (attempt == ATTEMPTS) {
          throw new StatementException(
              overtaken.getMessage()
                  + ". Run REFRESH MATERIALIZED VIEW "
                  + target.name()
                  + " FORCE.");
        }
      }
    }
  }

  private static View refreshedView(Session session, Statement.RefreshView statement) {
    View view = session.view(statement.name());
    if (view.isContinuous()) {
      throw new StatementException(
          "View "
              + view
              + " is continuous, and keeps itself fresh. To wait for it, run FLUSH. To rebuild it, add FORCE.");
    }
    return view;
  }

  private static StatementException failure(View view, Exception cause) {
    return StatementException.from("Cannot refresh view " + view + ": ", cause);
  }
}
