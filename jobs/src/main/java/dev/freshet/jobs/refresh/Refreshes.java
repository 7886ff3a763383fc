package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.commit.CannotContinue;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.session.Background;
import dev.freshet.jobs.session.Polling;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The refreshes of this process. Those of one view run one after another; between processes, the
 * commit's fence decides.
 */
@Internal
public final class Refreshes {
  private static final Logger LOG = LoggerFactory.getLogger(Refreshes.class);
  private static final int ATTEMPTS = 3;
  private static final int FAILURES_KEPT = 10;

  /**
   * All by the view's UUID. A refresh is pending from its statement on, and busy while it has its
   * turn.
   */
  private static final Map<String, Integer> PENDING = new ConcurrentHashMap<>();

  private static final Set<String> BUSY = ConcurrentHashMap.newKeySet();
  private static final Set<String> CREATING = ConcurrentHashMap.newKeySet();

  private Refreshes() {}

  public static boolean isRunning(View view) {
    return PENDING.containsKey(view.storage().uuid());
  }

  /** Whether its first build runs in the background, after a {@code CREATE} that has returned. */
  public static boolean isCreating(View view) {
    return CREATING.contains(view.storage().uuid());
  }

  /** Stops the view's refreshes, and waits until none is left. */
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

  /** The first build of a view or an index, which waits unless {@code background_ddl} is on. */
  public static void build(Session session, View view, boolean waits) {
    RefreshedView target = RefreshedView.of(session, view);
    Statement.RefreshView statement =
        Statement.RefreshView.of(view.storage().name().toList(), waits);
    if (waits) {
      run(target, statement);
    } else {
      CREATING.add(target.address().uuid());
      inBackground(target, statement, () -> {});
    }
  }

  static void inBackground(RefreshedView target, Statement.RefreshView statement, Runnable first) {
    count(target, 1);
    Background.run(
        "refresh " + target.name(),
        () -> {
          try {
            first.run();
            run(target, statement);
          } finally {
            CREATING.remove(target.address().uuid());
            count(target, -1);
          }
        });
  }

  private static void count(RefreshedView target, int change) {
    PENDING.merge(target.address().uuid(), change, (a, b) -> a + b == 0 ? null : a + b);
  }

  /** Its failures do not name the view. */
  static RefreshResult run(RefreshedView target, Statement.RefreshView statement) {
    long start = System.currentTimeMillis();
    count(target, 1);
    try {
      Polling.until(() -> BUSY.add(target.address().uuid()));
      try (OpenCatalogs catalogs = new OpenCatalogs()) {
        try {
          return attempts(target, catalogs, statement, start);
        } catch (IOException | RuntimeException e) {
          LOG.warn("The refresh of {} failed", target.name(), e);
          if (!(e instanceof StatementException && statement.range() != null)) {
            recordFailure(catalogs.current(target.address()), start, e);
          }
          throw e;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } finally {
        BUSY.remove(target.address().uuid());
      }
    } finally {
      count(target, -1);
    }
  }

  private static void recordFailure(Table view, long start, Exception failure) {
    String message = StatementException.describe(failure);
    RefreshRecord record =
        new RefreshRecord(start, "FAILED", message, 0, System.currentTimeMillis() - start);
    view.updateProperties()
        .set(ViewProperties.ERROR, message)
        .set(
            ViewProperties.FAILURES,
            Json.write(
                Stream.concat(Stream.of(record), ViewProperties.of(view).failures().stream())
                    .limit(FAILURES_KEPT)
                    .toList()))
        .commit();
  }

  private static RefreshResult attempts(
      RefreshedView target, OpenCatalogs catalogs, Statement.RefreshView statement, long start)
      throws IOException {
    for (int attempt = 1; ; attempt++) {
      Attempt state = new Attempt(target, catalogs, statement);
      try {
        return new Refresh(state, new ModeChoice(state).decide(), start).run();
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
}
