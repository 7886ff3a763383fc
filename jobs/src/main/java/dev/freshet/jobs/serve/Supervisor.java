package dev.freshet.jobs.serve;

import dev.freshet.connectors.catalog.Threads;
import dev.freshet.jobs.service.Turns;
import dev.freshet.jobs.service.ViewHints;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Index;
import dev.freshet.jobs.session.KnownViews;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.jobs.view.Recovery;
import dev.freshet.planner.statement.StatementException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.util.ExecutorUtils;
import org.apache.hadoop.fs.FSError;
import org.apache.iceberg.flink.FlinkCatalog;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks after the views and indexes of a session's catalogs: keeps continuous views running, and
 * refreshes the others when they are due.
 */
@Internal
public final class Supervisor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
  private static final long ROUND_MILLIS = 1000;
  private static final long SEARCH_MILLIS = 10_000;

  /** It renews the hints before a query would have to. */
  private static final long HINT_MILLIS = ViewHints.TRUSTED_MILLIS - 2 * SEARCH_MILLIS;

  private final Session session;

  /** By the name of the table that stores each. */
  private final Map<String, SupervisedView> supervised = new ConcurrentHashMap<>();

  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("freshet-supervisor"));
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("freshet-supervise"));

  /**
   * The catalogs whose views are still to be resumed. One that was out of reach at the start has
   * its turn later.
   */
  private final Set<String> unresumed;

  private long searchedAt;
  private long changesSeen;

  /** Returns once the continuous views have been started. */
  public Supervisor(Session session) {
    this.session = session;
    // Scheduled refreshes leave a turn to those that a user waits for.
    session.config().set(Turns.LIMIT, session.config().get(Turns.LIMIT) - 1);
    this.unresumed = new HashSet<>(session.catalogs().listCatalogs());
    search();
    Future<?> unused =
        timer.scheduleWithFixedDelay(
            this::round, ROUND_MILLIS, ROUND_MILLIS, TimeUnit.MILLISECONDS);
  }

  public List<View> views() {
    return supervised.values().stream().map(SupervisedView::view).toList();
  }

  private void round() {
    try {
      boolean lostOne = supervised.values().removeIf(SupervisedView::isGone);
      if (changesSeen != ViewService.get().hints().changes()) {
        supervised.values().forEach(SupervisedView::reloadNextRound);
      }
      if (lostOne
          || changesSeen != ViewService.get().hints().changes()
          || System.currentTimeMillis() - searchedAt > SEARCH_MILLIS) {
        search();
      }
      Map<JobID, JobStatus> jobs = new HashMap<>();
      if (!supervised.isEmpty()) {
        session.cluster().jobs().forEach(job -> jobs.put(job.getJobId(), job.getJobState()));
      }
      supervised.values().forEach(one -> one.startRound(threads, jobs));
    } catch (Throwable e) {
      // Whatever escapes, the timer never runs this again.
      LOG.warn("Cannot look after the views: {}", StatementException.describe(e));
    }
  }

  private void search() {
    searchedAt = System.currentTimeMillis();
    changesSeen = ViewService.get().hints().changes();
    for (String catalog : session.catalogs().listCatalogs()) {
      try {
        for (String database :
            session.icebergCatalog(catalog).map(FlinkCatalog::listDatabases).orElse(List.of())) {
          if (unresumed.contains(catalog)) {
            Recovery.run(session, catalog, database);
          }
          for (ObjectIdentifier name :
              KnownViews.in(session, catalog, database, HINT_MILLIS).keySet()) {
            if (!supervised.containsKey(name.asSerializableString())) {
              session
                  .findTable(name)
                  .flatMap(View::of)
                  .ifPresent(view -> admit(name.asSerializableString(), view));
            }
          }
          Index.find(
                  session.requireIcebergCatalog(catalog),
                  ObjectIdentifier.of(catalog, database, "any"),
                  stored -> !supervised.containsKey(stored))
              .forEach(index -> admit(index.view().storage().identifier().name(), index.view()));
        }
        unresumed.remove(catalog);
      } catch (RuntimeException | FSError e) {
        LOG.warn(
            "Cannot list the views of catalog {}: {}", catalog, StatementException.describe(e));
      }
    }
  }

  private void admit(String key, View view) {
    SupervisedView one = new SupervisedView(session, view);
    try {
      if (unresumed.contains(view.storage().name().getCatalogName())) {
        one.resume();
      }
    } catch (RuntimeException | FSError e) {
      LOG.warn("Cannot resume {}", view, e);
    }
    supervised.put(key, one);
  }

  @Override
  public void close() {
    ExecutorUtils.gracefulShutdown(0, TimeUnit.SECONDS, timer, threads);
  }
}
