package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.continuous.Flush;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.hadoop.fs.FSError;

/** {@code REFRESH MATERIALIZED VIEW}, and its {@code EXPLAIN}. */
@Internal
public final class RefreshStatement {
  private RefreshStatement() {}

  public static String explain(Session session, Statement.RefreshView statement) {
    View view = refreshedView(session, statement);
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Attempt attempt = new Attempt(RefreshedView.of(session, view), catalogs, statement);
      return attempt.explain(new ModeChoice(attempt).decide());
    } catch (IOException | RuntimeException e) {
      throw failure(view, e);
    }
  }

  /** Refreshes the view, and gives each step's plan with its figures. */
  public static String analyze(Session session, Statement.RefreshView statement) {
    View view = refreshedView(session, statement);
    StringBuilder steps = new StringBuilder();
    try {
      upstreamFirst(session, view, new HashSet<>(), false).run();
      RefreshResult result = RefreshQueue.run(RefreshedView.of(session, view), statement, steps);
      return String.format(
          Locale.ROOT,
          "Mode: %s\nReason: %s\nIn all: rows_added=%d, rows_removed=%d, rows_read=%d, bytes_read=%d, ms=%d\n%s",
          result.mode(),
          result.reason(),
          result.rowsAdded(),
          result.rowsRemoved(),
          result.rowsRead(),
          result.bytesRead(),
          result.durationMs(),
          steps);
    } catch (RuntimeException | FSError e) {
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
    } catch (RuntimeException | FSError e) {
      throw failure(view, e);
    }
  }

  private static RefreshResult rebuild(Session session, View view) {
    long start = System.currentTimeMillis();
    ContinuousViews.rebuild(session, view);
    RefreshHistory last = RefreshHistory.of(view).get(0);
    return new RefreshResult(
        RefreshMode.FULL.name(),
        "FORCE was given",
        0,
        last.rowsAdded(),
        last.rowsRemoved(),
        System.currentTimeMillis() - start,
        0);
  }

  /** Refreshes a view or an index. Its failures do not name it. */
  public static RefreshResult run(Session session, View view, Statement.RefreshView statement) {
    long start = System.currentTimeMillis();
    RefreshedView target = RefreshedView.of(session, view);
    Runnable upstream = upstreamFirst(session, view, new HashSet<>(), false);
    if (statement.waits()) {
      upstream.run();
      return RefreshQueue.run(target, statement);
    }
    Decision expected;
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      expected = new ModeChoice(new Attempt(target, catalogs, statement)).decide();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    RefreshQueue.inBackground(target, statement, upstream);
    return new RefreshResult(
        expected.label(),
        expected.reason() + "; running in the background",
        0,
        0,
        0,
        System.currentTimeMillis() - start,
        0);
  }

  /** A refresh that is due. It makes no commit for the mere passing of time. */
  public static void onSchedule(Session session, View view) {
    upstreamFirst(session, view, new HashSet<>(), true).run();
    RefreshQueue.run(
        RefreshedView.of(session, view).scheduled(),
        Statement.RefreshView.of(view.storage().name().toList(), true));
  }

  /**
   * What brings the views that this one reads up to date, each once. An index only follows its
   * view, and a suspended view stays as it is.
   */
  private static Runnable upstreamFirst(
      Session session, View view, Set<String> seen, boolean isScheduled) {
    List<Runnable> steps = new ArrayList<>();
    for (View upstream : view.isIndex() ? List.<View>of() : view.upstream(session)) {
      if (seen.add(upstream.storage().uuid()) && !upstream.properties().isSuspended()) {
        steps.add(upstreamFirst(session, upstream, seen, isScheduled));
        RefreshedView target = upstream.isContinuous() ? null : RefreshedView.of(session, upstream);
        steps.add(
            () -> {
              try {
                if (target == null) {
                  // Its job moves the time by itself.
                  if (!isScheduled
                      || !upstream.isAt(upstream.positionOf(upstream.baseTables(session)))) {
                    Flush.request(session, upstream).run();
                  }
                } else {
                  RefreshQueue.run(
                      isScheduled ? target.scheduled() : target,
                      Statement.RefreshView.of(upstream.storage().name().toList(), true));
                }
              } catch (RuntimeException e) {
                throw StatementException.from(
                    "view " + upstream + ", which it reads, has failed: ", e);
              }
            });
      }
    }
    return () -> steps.forEach(Runnable::run);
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

  private static StatementException failure(View view, Throwable cause) {
    return StatementException.from("Cannot refresh view " + view + ": ", cause);
  }
}
