package dev.freshet.jobs.continuous;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.session.Polling;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.route.ViewFailure;
import dev.freshet.planner.continuous.ContinuousPlan;
import dev.freshet.planner.query.NormalForm;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.statement.StatementException;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;

/** Starts, stops and waits for the jobs of continuous views. */
@Internal
public final class ContinuousViews {
  /** Keeps two statements in this process from each starting a job for one view. */
  private static final Object STARTS = new Object();

  private ContinuousViews() {}

  public static ContinuousPlan plan(ViewDefinition definition, QueryPlanner planner) {
    return ContinuousPlan.of(
        NormalForm.of(planner.parse(definition.query()), planner),
        definition.tables(), definition.indexes().stream().map(ViewDefinition.ChosenIndex::definition).toList(), planner,
        planner.config().get(Setting.LOCALITY));
  }

  public static Optional<JobID> jobOf(View view) {
    return view.properties().text(ViewProperties.JOB).map(JobID::fromHexString);
  }

  public static boolean isRunning(Session session, View view) {
    return jobOf(view).filter(session.cluster()::isRunning).isPresent();
  }

  /**
   * Does nothing if the view has a job. A view that has failed is rebuilt: its checkpoint leads to
   * the same fault.
   */
  public static void start(Session session, View view) {
    synchronized (STARTS) {
      view.table().refresh();
      if (isRunning(session, view)) {
        return;
      }
      try {
        new JobRun(session, view)
            .start(view.table(), view.properties().text(ViewProperties.ERROR).isEmpty());
      } catch (RuntimeException e) {
        view.table()
            .updateProperties()
            .set(ViewProperties.ERROR, StatementException.describe(e))
            .commit();
        throw e;
      }
    }
  }

  /** Backfills the view again in a new job, and waits for its commit. */
  public static void rebuild(Session session, View view) {
    Optional<String> lastCommit;
    synchronized (STARTS) {
      JobRun run = new JobRun(session, view);
      stop(session, view);
      lastCommit = view.properties().text(ViewProperties.COMMIT_ID);
      run.start(view.table(), false);
    }
    await(
        session, view, () -> !view.properties().text(ViewProperties.COMMIT_ID).equals(lastCommit));
  }

  public static void stop(Session session, View view) {
    synchronized (STARTS) {
      // A job that fails meanwhile may start its successor.
      for (view.table().refresh(); isRunning(session, view); view.table().refresh()) {
        session.cluster().cancel(jobOf(view).orElseThrow());
      }
    }
  }

  /** Waits until the view meets the condition, or fails with the error that ended its job. */
  public static void await(Session session, View view, BooleanSupplier condition) {
    Polling.until(
        () -> {
          boolean wasRunning;
          Optional<JobID> job;
          synchronized (STARTS) {
            job = jobOf(view);
            wasRunning = isRunning(session, view);
            view.table().refresh();
          }
          if (condition.getAsBoolean()) {
            return true;
          }
          view.properties()
              .text(ViewProperties.ERROR)
              .ifPresent(
                  error -> {
                    throw new ViewFailure(error);
                  });
          if (!wasRunning && jobOf(view).equals(job)) {
            throw new ViewFailure("its job was stopped");
          }
          return false;
        });
  }
}
