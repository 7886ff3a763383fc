package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.OwnedTables;
import dev.freshet.connectors.commit.CannotContinue;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.upkeep.HeldSnapshots;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.cluster.Progress;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.service.PendingRefreshes;
import dev.freshet.jobs.service.Turns;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Background;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.jobs.session.ViewErrors;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The refreshes of this process. Those of one view run one after another; between processes, the
 * commit's fence decides.
 */
@Internal
public final class RefreshQueue {
  private static final Logger LOG = LoggerFactory.getLogger(RefreshQueue.class);
  private static final int ATTEMPTS = 3;
  private static final int FAILURES_KEPT = 10;

  private RefreshQueue() {}

  private static PendingRefreshes pending() {
    return ViewService.get().refreshes();
  }

  public static boolean isRunning(View view) {
    return pending().contains(view.storage().uuid());
  }

  /** Whether its first build runs in the background, after a {@code CREATE} that has returned. */
  public static boolean isCreating(View view) {
    return pending().isCreating(view.storage().uuid());
  }

  /** Stops the view's refreshes, and waits until none is left. */
  public static void cancel(Session session, View view) {
    Polling.until(
        () -> {
          if (isRunning(view)) {
            session.cluster().own().of(view.toString()).forEach(session.cluster()::cancel);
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
      pending().startCreating(target.address().uuid());
      inBackground(target, statement, () -> {});
    }
  }

  static void inBackground(RefreshedView target, Statement.RefreshView statement, Runnable first) {
    pending().add(target.address().uuid());
    Background.run(
        "refresh " + target.name(),
        () -> {
          try {
            first.run();
            run(target, statement);
          } finally {
            pending().endCreating(target.address().uuid());
            pending().remove(target.address().uuid());
          }
        });
  }

  /** Its failures do not name the view. */
  static RefreshResult run(RefreshedView target, Statement.RefreshView statement) {
    return run(target, statement, null);
  }

  static RefreshResult run(
      RefreshedView target, Statement.RefreshView statement, @Nullable StringBuilder analysis) {
    long start = System.currentTimeMillis();
    pending().add(target.address().uuid());
    try (Turns.Turn turn =
        ViewService.get()
            .turns()
            .request(target.address().uuid(), target.cluster().config().get(Turns.LIMIT))) {
      await(turn, target);
      try (OpenCatalogs catalogs = new OpenCatalogs()) {
        Table table = catalogs.current(target.address());
        Optional<Runnable> indexFiles =
            OwnedTables.removalOfFiles(table)
                .filter(unused -> table.properties().containsKey(ViewProperties.INDEX));
        try {
          return attempts(() -> new Attempt(target, catalogs, statement, analysis), start);
        } catch (IOException | RuntimeException | Error e) {
          LOG.warn("The refresh of {} failed", target.name(), e);
          // An index goes with its view, even while it is being written. No index is ever renamed.
          if (indexFiles.isPresent() && catalogs.find(target.address()).isEmpty()) {
            indexFiles.get().run();
          } else if (!(e instanceof StatementException && statement.range() != null)) {
            recordFailure(catalogs.current(target.address()), start, e);
          }
          throw e;
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    } finally {
      pending().remove(target.address().uuid());
    }
  }

  /** Meanwhile {@code SHOW JOBS} lists the refresh, with what it waits for. */
  private static void await(Turns.Turn turn, RefreshedView target) {
    if (turn.come().isDone()) {
      return;
    }
    try (RunningJobs.Registration unused =
        target
            .cluster()
            .register(
                target.name(),
                () -> new Progress(turn.obstacle(), 0, 0),
                () -> turn.come().completeExceptionally(StatementException.cancelled()))) {
      Polling.await(turn.come());
    }
  }

  private static void recordFailure(Table view, long start, Throwable failure) {
    String message = StatementException.describe(failure);
    RefreshRecord record =
        new RefreshRecord(start, "FAILED", message, 0, System.currentTimeMillis() - start);
    ViewErrors.record(
        view,
        failure,
        Map.of(
            ViewProperties.FAILURES,
            Json.write(
                Stream.concat(Stream.of(record), ViewProperties.of(view).failures().stream())
                    .limit(FAILURES_KEPT)
                    .toList())));
  }

  private static RefreshResult attempts(Supplier<Attempt> attempts, long start) throws IOException {
    for (int attempt = 1; ; attempt++) {
      Attempt state = attempts.get();
      try (HeldSnapshots unused = new HeldSnapshots(state.position)) {
        return new Refresh(state, new ModeChoice(state).decide(), start).run();
      } catch (CannotContinue overtaken) {
        if (attempt == ATTEMPTS) {
          throw new StatementException(
              overtaken.getMessage()
                  + ". Run REFRESH MATERIALIZED VIEW "
                  + state.target.name()
                  + " FORCE.");
        }
      }
    }
  }
}
