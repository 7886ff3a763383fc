package dev.freshet.jobs.stream;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Clock;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.stream.ConnectorOptions;
import dev.freshet.connectors.stream.SinkOwner;
import dev.freshet.connectors.stream.SinkRecord;
import dev.freshet.jobs.cluster.Progress;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.continuous.Checkpoints;
import dev.freshet.jobs.continuous.JobSettings;
import dev.freshet.jobs.continuous.JobWatch;
import dev.freshet.jobs.parameter.ParameterStatements;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.ViewErrors;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.util.ExceptionUtils;
import org.apache.hadoop.fs.FSError;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops the jobs of sinks, and records in each sink how its job ends. */
@Internal
public final class SinkJobs {
  private static final Logger LOG = LoggerFactory.getLogger(SinkJobs.class);
  private static final String JOB_NAME = "Freshet sink ";

  /** The folder of a sink's checkpoints, where a view has its plan's fingerprint. */
  static final String STATE = "sink-v1";

  /** For the buffers of window operators. */
  private static final int MANAGED_MEBIBYTES = 32;

  private SinkJobs() {}

  static Object lock(StoredSink sink) {
    return ViewService.get().jobLock(sink.storage().uuid());
  }

  public static boolean isRunning(Session session, StoredSink sink) {
    return sink.job().filter(session.cluster()::isRunning).isPresent();
  }

  /**
   * Goes on from the newest checkpoint. It does nothing if the sink has a job, is not active, or
   * fails the condition, which is asked once no other start or stop in this process is under way.
   */
  public static void startIf(Session session, StoredSink sink, BooleanSupplier condition) {
    synchronized (lock(sink)) {
      sink.storage().table().refresh();
      if (!sink.isActive() || isRunning(session, sink) || !condition.getAsBoolean()) {
        return;
      }
      JobID id = JobID.generate();
      try (RunningJobs.Registration unused = session.cluster().own().starting(id)) {
        launch(session, sink, id);
      } catch (RuntimeException | FSError e) {
        throw new StatementException(record(session, sink, e));
      }
    }
  }

  static void start(Session session, StoredSink sink) {
    startIf(session, sink, () -> true);
  }

  static void stop(Session session, StoredSink sink) {
    synchronized (lock(sink)) {
      sink.storage().table().refresh();
      sink.job().ifPresent(session.cluster()::cancel);
    }
  }

  /** Plans the job that the definition would have, to see that it can be. */
  static void check(Session session, StoredSink sink, SinkDefinition definition) {
    plan(session, sink, definition, sink.table(session), JobID.generate(), null);
  }

  private static void launch(Session session, StoredSink sink, JobID id) {
    SinkDefinition definition = sink.definition();
    LakeTable table = sink.table(session);
    Optional<Long> lastCommit = sink.lastCommit(table);
    boolean endedUnwatched = sink.job().filter(last -> hasFinished(session, last)).isPresent();
    claim(sink, id, table, lastCommit);
    if (definition.from() != null) {
      sink.enrolIn(table);
    }
    Checkpoints checkpoints = checkpoints(session, sink);
    Optional<String> checkpoint;
    StreamExecutionEnvironment job;
    // A job on another cluster may finish a checkpoint before it sees the claim.
    do {
      checkpoint = checkpoints.newestWhole(STATE);
      job = plan(session, sink, definition, table, id, checkpoint.orElse(null));
    } while (!checkpoint.equals(checkpoints.newestWhole(STATE)));
    if (endedUnwatched && isBounded(job)) {
      sink.storage().table().updateProperties().set(SinkRecord.FINISHED, "true").commit();
      return;
    } else if (checkpoint.isEmpty()) {
      requireNoCheckpointNeeded(sink, lastCommit.isPresent());
      checkpoints.delete();
    }
    boolean isBounded = isBounded(job);
    JobClient client = session.cluster().submit(job, JOB_NAME + sink);
    LOG.info("Started job {} for sink {} from {}", id, sink, checkpoint.orElse("nothing"));
    watch(session, sink, client, isBounded);
  }

  private static boolean hasFinished(Session session, JobID job) {
    return session.cluster().jobs().stream()
        .anyMatch(one -> one.getJobId().equals(job) && one.getJobState() == JobStatus.FINISHED);
  }

  /** Any other job finishes only when it is stopped with a savepoint, and has more to read. */
  private static boolean isBounded(StreamExecutionEnvironment job) {
    return stepsOf(job)
        .noneMatch(
            step ->
                step instanceof WithBoundedness source
                    && source.getBoundedness() != Boundedness.BOUNDED);
  }

  private static Stream<Transformation<?>> stepsOf(StreamExecutionEnvironment job) {
    return job.getTransformations().stream()
        .flatMap(last -> last.getTransitivePredecessors().stream());
  }

  private static void claim(StoredSink sink, JobID id, LakeTable table, Optional<Long> lastCommit) {
    UpdateProperties claim =
        sink.storage()
            .table()
            .updateProperties()
            .set(ViewProperties.JOB, id.toHexString())
            .set(SinkRecord.TABLE, table.toString())
            .remove(ViewProperties.ERROR)
            .remove(ViewProperties.ERROR_MAY_PASS);
    lastCommit.ifPresent(time -> claim.set(ViewProperties.COMMITTED_AT, time.toString()));
    new SinkRecord(sink.properties()).readerKeys().forEach(claim::remove);
    claim.commit();
    OpenCatalogs.changed(sink.storage().address());
  }

  /** A sink that sends a table can go on from the position that it has recorded. */
  private static void requireNoCheckpointNeeded(StoredSink sink, boolean hasCommitted) {
    if (hasCommitted && sink.definition().into() != null) {
      throw new ViewFailure(
          "its checkpoint is missing or damaged, and reading its sources from the start would double rows. Restore the checkpoint and RESUME, or drop the sink and create it again");
    } else if (new SinkRecord(sink.properties()).isWithinAStep()) {
      sink.storage()
          .table()
          .updateProperties()
          .set(
              ViewProperties.REBUILT_BECAUSE,
              "it had no checkpoint to go on from, and may have sent some rows twice")
          .commit();
    }
  }

  private static StreamExecutionEnvironment plan(
      Session session,
      StoredSink sink,
      SinkDefinition definition,
      LakeTable table,
      JobID id,
      @Nullable String checkpoint) {
    SinkOptions options = new SinkOptions(definition.options());
    Configuration config =
        JobSettings.ofSink(
            session.config(), id, checkpoints(session, sink).directory(STATE), checkpoint);
    config.set(
        CoreOptions.DEFAULT_PARALLELISM, definition.into() == null ? 1 : options.parallelism());
    long interval = options.commitInterval().orElse(Cadence.DEFAULT_COMMIT_INTERVAL);
    Clock.Settings clock =
        new Clock.Settings(
            sink.storage().address(),
            List.of(),
            ParameterStatements.defaults(session.config()),
            interval,
            true,
            Cadence.of(ParameterStatements.values(session, sink.storage().name()), interval, 0));
    SinkOwner owner = new SinkOwner(sink.storage().address(), id.toHexString());
    StreamExecutionEnvironment job =
        (definition.into() == null
                ? OutboundPlan.build(definition, table, owner, clock, config)
                : InboundPlan.build(session, definition, table, owner, clock, config))
            .streams();
    job.getCheckpointConfig().setCheckpointInterval(Clock.RARELY.toMillis());
    session
        .cluster()
        .sliver(MANAGED_MEBIBYTES)
        .ifPresent(group -> stepsOf(job).forEach(step -> step.setSlotSharingGroup(group)));
    return job;
  }

  private static void watch(Session session, StoredSink sink, JobClient client, boolean isBounded) {
    ConnectorOptions secrets = sink.variables(session);
    TableAddress address = sink.storage().address();
    JobWatch.start(
        session.cluster(),
        new ViewJob(JOB_NAME + sink, client, counters -> new Progress("", 0, 1)),
        () -> {
          if (isBounded) {
            onEnd(address, client.getJobID(), null, secrets);
          }
        },
        failure -> onEnd(address, client.getJobID(), failure, secrets));
  }

  /** It outlives the session that started the job. */
  private static void onEnd(
      TableAddress address, JobID job, @Nullable Throwable failure, ConnectorOptions secrets) {
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Table sink = catalogs.current(address);
      ViewProperties.of(sink).requireOwner(job.toHexString());
      if (failure == null) {
        sink.updateProperties().set(SinkRecord.FINISHED, "true").commit();
      } else {
        record(sink, failure, secrets);
      }
      OpenCatalogs.changed(address);
    } catch (IOException | RuntimeException | FSError e) {
      LOG.warn("Cannot record the end of job {}: {}", job, StatementException.describe(e));
    }
  }

  private static String record(Session session, StoredSink sink, Throwable failure) {
    return record(sink.storage().table(), failure, sink.variables(session));
  }

  /** Returns the message. */
  private static String record(Table sink, Throwable failure, ConnectorOptions secrets) {
    LOG.warn(
        "A sink failed: {}", secrets.hideSecretsIn(ExceptionUtils.stringifyException(failure)));
    String message = secrets.hideSecretsIn(StatementException.describe(failure));
    ViewErrors.record(
        sink,
        new StatementException(message),
        Map.of(
            ViewProperties.ERROR_MAY_PASS,
            Boolean.toString(!ViewErrors.has(failure, ViewFailure.class))));
    return message;
  }

  /** Whether a failed sink's fault may pass, or its view has only changed its name. */
  public static boolean mayHaveHealed(Session session, StoredSink sink) {
    return sink.properties().flag(ViewProperties.ERROR_MAY_PASS)
        || sink.findTable(session)
            .filter(
                table -> !table.toString().equals(sink.properties().all().get(SinkRecord.TABLE)))
            .isPresent();
  }

  /** Removes what its earlier jobs have left. Returns whether nothing of theirs is left. */
  public static boolean tidy(Session session, StoredSink sink, JobID running) {
    return checkpoints(session, sink).removeEarlierThan(running);
  }

  static Checkpoints checkpoints(Session session, StoredSink sink) {
    return Checkpoints.of(sink.storage(), session.config());
  }
}
