package dev.freshet.jobs.continuous;

import dev.freshet.connectors.alter.Redefinition;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.StagedTable;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Clock;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.parameter.ParameterStatements;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.jobs.session.ViewErrors;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.operators.stage.BrokenState;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.RecoveryClaimMode;
import org.apache.flink.runtime.client.JobInitializationException;
import org.apache.flink.runtime.state.BackendBuildingException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.hadoop.fs.FSError;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts a view's job, and records in the view how it ends. It outlives the session that made it.
 */
final class JobRun {
  private static final Logger LOG = LoggerFactory.getLogger(JobRun.class);

  private final Cluster cluster;
  private final TableAddress address;
  private final String name;
  private final String generation;
  private final JobPlan plan;
  private final Checkpoints checkpoints;
  private final Clock.Settings clock;

  JobRun(Session session, View view) {
    this.cluster = session.cluster();
    this.address = view.storage().address();
    this.name = view.toString();
    this.generation = view.properties().generation();
    this.plan = new JobPlan(session, view);
    this.checkpoints = Checkpoints.of(view.storage(), session.config());
    this.clock =
        new Clock.Settings(
            address,
            plan.bases(),
            ParameterStatements.defaults(session.config()),
            null,
            true,
            Cadence.of(
                ParameterStatements.values(session, view.storage().name()), view.properties()));
  }

  /** Claims the view for a new job, which goes on from the newest checkpoint if asked and able. */
  void start(Table view, boolean restore) {
    if (!restore) {
      backfill(view, null);
      return;
    }
    ViewProperties properties = ViewProperties.of(view);
    List<String> names = plan.stateNames(properties);
    for (String stateName : names) {
      Optional<String> checkpoint = checkpoints.newestWhole(stateName);
      if (checkpoint.isPresent()) {
        launch(view, stateName, checkpoint.get(), null);
        return;
      }
    }
    if (!names.containsAll(
        checkpoints.fingerprints().stream().filter(properties::isOwnState).toList())) {
      backfill(view, ViewProperties.REPLANNED);
    } else {
      backfill(
          view, properties.position().isPresent() ? "it had no checkpoint to go on from" : null);
    }
  }

  /**
   * A savepoint of this view under another plan leads to a rebuild. Flink refuses another view's.
   */
  void startFrom(Table view, String savepoint) {
    List<String> uids = Checkpoints.operatorUids(savepoint);
    Optional<String> stateName =
        plan.stateNames(ViewProperties.of(view)).stream()
            .filter(each -> uids.contains(plan.sourceUid(each)))
            .findFirst();
    if (stateName.isEmpty() && uids.stream().anyMatch(uid -> uid.startsWith(plan.sourceUid("")))) {
      backfill(view, ViewProperties.REPLANNED);
    } else {
      launch(view, stateName.orElse(plan.fingerprint()), savepoint, null);
    }
  }

  private void backfill(Table view, @Nullable String rebuildReason) {
    launch(view, plan.fingerprint(), null, rebuildReason);
  }

  /** The successor of a failed job starts outside the view's lock, so others see it on its way. */
  private void launch(
      Table view, String stateName, @Nullable String from, @Nullable String rebuildReason) {
    JobID id = JobID.generate();
    try (RunningJobs.Registration unused = cluster.own().starting(id)) {
      claimAndSubmit(id, view, stateName, from, rebuildReason);
    }
  }

  /** A savepoint that lies outside the view's checkpoints stays its owner's. */
  private void claimAndSubmit(
      JobID id,
      Table view,
      String stateName,
      @Nullable String from,
      @Nullable String rebuildReason) {
    Configuration config = settings(id, stateName, from);
    Optional<Integer> tasks = JobSize.of(ViewProperties.of(view), config, plan.allRows());
    StreamExecutionEnvironment env = build(config, tasks, stateName, null);
    StagedTable claim = new StagedTable(view);
    UpdateProperties claiming =
        claim
            .table()
            .updateProperties()
            .set(ViewProperties.JOB, id.toHexString())
            .remove(ViewProperties.ERROR)
            .remove(ViewProperties.ERROR_MAY_PASS);
    ViewProperties.of(view)
        .text(ViewProperties.ERROR)
        .ifPresent(error -> claiming.set(ViewProperties.RETRIED_AFTER, error));
    sizedTo(ViewProperties.of(view), tasks)
        .ifPresentOrElse(
            count -> claiming.set(ViewProperties.SIZED_TO, count),
            () -> claiming.remove(ViewProperties.SIZED_TO));
    if (rebuildReason != null) {
      claiming.set(ViewProperties.REBUILT_BECAUSE, rebuildReason);
    }
    if (!stateName.equals(plan.fingerprint())) {
      claiming.set(ViewProperties.STORED_AS + plan.fingerprint(), stateName);
    }
    claiming.commit();
    // A job of this plan must never own a view that has another definition by now.
    claim.publishIf(now -> generation.equals(new ViewProperties(now.properties()).generation()));
    OpenCatalogs.changed(address);
    if (from == null || !checkpoints.hold(from)) {
      checkpoints.deleteOf(ViewProperties.of(view)::isOwnState);
    }
    submit(id, env, from);
  }

  /**
   * Backfills a view's next definition, beside the job that the view has. {@code next} is the table
   * with that definition.
   */
  JobClient startSuccessor(Table next, Redefinition redefinition) {
    JobID id = JobID.generate();
    Configuration config = settings(id, plan.fingerprint(), null);
    ViewProperties properties = ViewProperties.of(next);
    Optional<Integer> tasks = JobSize.of(properties, config, plan.allRows());
    Redefinition owned =
        redefinition
            .with(ViewProperties.JOB, id.toHexString())
            .with(ViewProperties.SIZED_TO, sizedTo(properties, tasks).orElse(""));
    return submit(id, build(config, tasks, plan.fingerprint(), owned), null);
  }

  private static Optional<String> sizedTo(ViewProperties view, Optional<Integer> tasks) {
    return tasks
        .filter(count -> view.text(ViewProperties.PARALLELISM).isEmpty())
        .map(Object::toString);
  }

  private Configuration settings(JobID id, String stateName, @Nullable String from) {
    RecoveryClaimMode claim =
        from == null || checkpoints.hold(from)
            ? RecoveryClaimMode.CLAIM
            : RecoveryClaimMode.NO_CLAIM;
    return JobSettings.of(cluster.config(), id, checkpoints.directory(stateName), from, claim);
  }

  private StreamExecutionEnvironment build(
      Configuration config,
      Optional<Integer> tasks,
      String stateName,
      @Nullable Redefinition redefinition) {
    tasks.ifPresent(count -> config.set(CoreOptions.DEFAULT_PARALLELISM, count));
    return plan.build(config, stateName, clock, cluster.sliver(0).orElse(null), redefinition);
  }

  private JobClient submit(JobID id, StreamExecutionEnvironment env, @Nullable String from) {
    JobClient client = cluster.submit(env, ViewJob.FOLLOWS + name);
    LOG.info("Started job {} for {} from {}", id, name, from == null ? "nothing" : from);
    JobWatch.start(
        cluster,
        new ViewJob(name, client, plan::progress),
        () -> {},
        failure -> onFailure(id, failure, from != null));
    return client;
  }

  /** Whether a later try from the same checkpoint could go better. */
  static boolean mayPass(Throwable failure) {
    return ViewErrors.isFullDisk(failure)
        || (!ViewErrors.has(failure, ViewFailure.class)
            && !ViewErrors.has(failure, JobInitializationException.class)
            && !ViewErrors.has(failure, BackendBuildingException.class)
            && !ViewErrors.has(failure, BrokenState.class));
  }

  private void onFailure(JobID id, Throwable failure, boolean wasRestored) {
    LOG.warn("The job of {} failed", name, failure);
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Table view = catalogs.current(address);
      ViewProperties.of(view).requireOwner(id.toHexString());
      if (!generation.equals(ViewProperties.of(view).generation())) {
        // The statement that gives the view this definition reports the failure.
        return;
      } else if (wasRestored && !mayPass(failure)) {
        // The checkpoint may be the cause, and a rebuild needs none.
        backfill(view, "it could not go on from its checkpoint");
      } else {
        record(view, failure);
      }
    } catch (IOException | RuntimeException | FSError e) {
      LOG.warn("Cannot record the failure of {}", name, e);
    }
  }

  static void record(Table view, Throwable failure) {
    ViewErrors.record(
        view, failure, Map.of(ViewProperties.ERROR_MAY_PASS, Boolean.toString(mayPass(failure))));
  }
}
