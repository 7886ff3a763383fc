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
import java.util.List;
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

  /** A view that {@code isNew} is removed if that is cancelled. */
  static void inBackground(View view, boolean isNew, Runnable refresh) {
    String uuid = view.storage().uuid();
    if (isNew) {
      pending().startCreating(uuid);
    }
    pending().add(uuid);
    Background.run(
        "refresh " + view,
        () -> {
          try {
            refresh.run();
          } finally {
            pending().endCreating(uuid);
            pending().remove(uuid);
          }
        });
  }

  /** One view that is in no group. Its failures do not name it. */
  static RefreshResult run(
      RefreshedView target,
      Statement.RefreshView statement,
      @Nullable StringBuilder analysis,
      Pins pins) {
    // The old definition is refreshed as ever while the next one is built.
    String key =
        target.address().uuid() + (target.redefinition() == null ? "" : target.generation());
    return inTurn(
        List.of(target),
        key,
        () -> {
          try (OpenCatalogs catalogs = new OpenCatalogs()) {
            return attempt(target, catalogs, statement, analysis, pins);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  /** Runs the refreshes of some views, once none of the same key runs and there is room. */
  static <T> T inTurn(List<RefreshedView> views, String key, Supplier<T> refreshes) {
    views.forEach(view -> pending().add(view.address().uuid()));
    RefreshedView last = views.get(views.size() - 1);
    try (Turns.Turn turn =
        ViewService.get().turns().request(key, last.cluster().config().get(Turns.LIMIT))) {
      await(turn, last);
      return refreshes.get();
    } finally {
      views.forEach(view -> pending().remove(view.address().uuid()));
    }
  }

  /** It records a failure in the view. */
  static RefreshResult attempt(
      RefreshedView target,
      OpenCatalogs catalogs,
      Statement.RefreshView statement,
      @Nullable StringBuilder analysis,
      Pins pins) {
    long start = System.currentTimeMillis();
    Table table = catalogs.current(target.address());
    Optional<Runnable> indexFiles =
        OwnedTables.removalOfFiles(table)
            .filter(unused -> table.properties().containsKey(ViewProperties.INDEX));
    try {
      return attempts(() -> new Attempt(target, catalogs, statement, analysis, pins), start);
    } catch (Pins.Overtaken e) {
      throw e;
    } catch (RuntimeException | Error e) {
      LOG.warn("The refresh of {} failed", target.name(), e);
      // An index goes with its view, even while it is being written. No index is ever renamed.
      if (indexFiles.isPresent() && catalogs.find(target.address()).isEmpty()) {
        indexFiles.get().run();
      } else if (!(e instanceof StatementException && statement.range() != null)) {
        Table view = catalogs.current(target.address());
        if (ViewProperties.of(view).generation().equals(target.generation())) {
          recordFailure(view, start, e);
        } else if (target.redefinition() == null) {
          throw new Pins.Overtaken("other statements keep changing its definition");
        }
      }
      throw e;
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

  private static RefreshResult attempts(Supplier<Attempt> attempts, long start) {
    for (int attempt = 1; ; attempt++) {
      Attempt state = attempts.get();
      try (HeldSnapshots unused = new HeldSnapshots(state.position)) {
        RefreshResult result = new Refresh(state, new ModeChoice(state).decide(), start).run();
        state.end();
        return result;
      } catch (IOException e) {
        throw new UncheckedIOException(e);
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
