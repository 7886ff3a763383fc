package dev.freshet.jobs.cluster;

import dev.freshet.planner.statement.StatementException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.client.deployment.ClusterClientFactory;
import org.apache.flink.client.deployment.ClusterDescriptor;
import org.apache.flink.client.deployment.DefaultClusterClientServiceLoader;
import org.apache.flink.client.program.ClusterClient;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.messages.FlinkJobNotFoundException;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.JobExceptionsHeaders;
import org.apache.flink.runtime.rest.messages.job.JobExceptionsMessageParameters;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FlinkRuntimeException;
import org.jspecify.annotations.Nullable;

/** The Flink cluster that a session's jobs run on, and the jobs that run in this process. */
@Internal
public final class Cluster {
  private final Configuration config;
  private final RunningJobs own;
  private final @Nullable EmbeddedCluster embedded;

  public Cluster(Configuration config, RunningJobs own, @Nullable EmbeddedCluster embedded) {
    this.config = config;
    this.own = own;
    this.embedded = embedded;
  }

  public Configuration config() {
    return config;
  }

  /** The jobs that this process has started. */
  public RunningJobs own() {
    return own;
  }

  /** The cluster inside this process, if the session's REST address is its own. */
  public Optional<EmbeddedCluster> embedded() {
    return Optional.ofNullable(embedded);
  }

  /** Whether jobs run inside this process, on the same cores and memory as their caller. */
  public boolean isEmbedded() {
    return embedded != null;
  }

  /** Makes a submitted job's view and progress known. */
  public RunningJobs.Registration register(ViewJob job) {
    return own.register(job);
  }

  /**
   * Lists a refresh that runs on this process's own threads among the cluster's jobs. {@code CANCEL
   * JOB}, {@code DROP} and shutdown call {@code cancel}, maybe more than once, and then wait until
   * the registration is closed. Ctrl-C interrupts the statement's thread instead.
   */
  public RunningJobs.Registration register(
      String view, Supplier<Progress> progress, Runnable cancel) {
    return own.register(
        new InProcessJob(
            JobID.generate(),
            ViewJob.REFRESHES + view,
            view,
            System.currentTimeMillis(),
            progress,
            cancel,
            embedded));
  }

  /** The same for a query. */
  public RunningJobs.Registration registerQuery(
      JobID id, String name, Supplier<Progress> progress, Runnable cancel) {
    return own.register(
        new InProcessJob(id, name, "", System.currentTimeMillis(), progress, cancel, embedded));
  }

  /**
   * Whether this process is the job manager of an application, which runs what its main method
   * submits.
   */
  public boolean isApplication() {
    return "embedded".equals(config.get(DeploymentOptions.TARGET));
  }

  /**
   * In the embedded cluster a job that never ends takes a sliver of a slot, and leaves the whole
   * ones to batch jobs.
   */
  public Optional<org.apache.flink.api.common.operators.SlotSharingGroup> sliver(
      int managedMebibytes) {
    return embedded()
        .map(
            unused ->
                org.apache.flink.api.common.operators.SlotSharingGroup.newBuilder("sliver")
                    .setCpuCores(0.001)
                    .setTaskHeapMemoryMB(1)
                    .setManagedMemoryMB(managedMebibytes)
                    .build());
  }

  public JobClient submit(StreamExecutionEnvironment env, String name) {
    StreamGraph graph = env.getStreamGraph();
    graph.setJobName(name);
    try {
      return embedded != null
          ? embedded.submit(graph)
          : (isApplication()
                  ? StreamExecutionEnvironment.getExecutionEnvironment(
                      Configuration.fromMap(env.getConfiguration().toMap()))
                  : env)
              .executeAsync(graph);
    } catch (Exception e) {
      throw new FlinkRuntimeException("Cannot submit " + name, e);
    }
  }

  /** Its jobs, those that have ended too. */
  public Collection<JobStatusMessage> jobs() {
    return Stream.concat(
            ask(ClusterClient::listJobs).orElse(List.of()).stream(),
            own.inProcess().filter(job -> job.owner() == embedded).map(InProcessJob::status))
        .toList();
  }

  /** Empty for a job that the cluster does not know. */
  private Optional<JobStatus> stateOf(JobID id) {
    if (embedded == null) {
      return jobs().stream()
          .filter(job -> job.getJobId().equals(id))
          .map(JobStatusMessage::getJobState)
          .findAny();
    }
    return ask(client ->
            client
                .getJobStatus(id)
                .thenApply(Optional::of)
                .exceptionallyCompose(
                    failure ->
                        ExceptionUtils.findThrowable(failure, FlinkJobNotFoundException.class)
                                .isPresent()
                            ? CompletableFuture.completedFuture(Optional.empty())
                            : CompletableFuture.failedFuture(failure)))
        .flatMap(state -> state);
  }

  public boolean isRunning(JobID id) {
    return own.contains(id)
        || stateOf(id).filter(state -> !state.isGloballyTerminalState()).isPresent();
  }

  public Optional<Throwable> failureOf(JobID id) {
    return stateOf(id)
        .filter(JobStatus.FAILED::equals)
        .flatMap(failed -> ask(client -> client.requestJobResult(id)))
        .flatMap(JobResult::getSerializedThrowable)
        .map(Throwable.class::cast);
  }

  /** Why Flink is restarting the job, while it is. */
  public Optional<String> restartCause(JobID id) {
    if (!stateOf(id).equals(Optional.of(JobStatus.RESTARTING))) {
      return Optional.empty();
    }
    JobExceptionsMessageParameters job = new JobExceptionsMessageParameters();
    job.jobPathParameter.resolve(id);
    return askByRest(
            client ->
                ((RestClusterClient<?>) client)
                    .sendRequest(
                        JobExceptionsHeaders.getInstance(), job, EmptyRequestBody.getInstance()))
        .flatMap(reply -> reply.getExceptionHistory().getEntries().stream().findFirst())
        .map(failure -> StatementException.describeTrace(failure.getStacktrace()));
  }

  /** Returns once the job has ended. */
  public void cancel(JobID id) {
    Polling.until(() -> !own.isStarting(id));
    // It may end by itself meanwhile, so the reply does not matter.
    if (!own.cancel(id) && isRunning(id)) {
      ask(client -> client.cancel(id).exceptionally(ended -> null));
    }
    Polling.until(() -> !isRunning(id));
  }

  interface Request<T> {
    CompletableFuture<T> send(ClusterClient<?> client) throws Exception;
  }

  /** Empty where there is no lasting cluster, as with Flink's {@code local} target. */
  private <T> Optional<T> ask(Request<T> request) {
    if (embedded == null) {
      return askByRest(request);
    }
    try {
      return Optional.of(Polling.await(request.send(embedded.client())));
    } catch (Exception e) {
      throw unreachable(e);
    }
  }

  <T> Optional<T> askByRest(Request<T> request) {
    try {
      if (isApplication() || "local".equals(config.get(DeploymentOptions.TARGET))) {
        return Optional.empty();
      }
      ClusterClientFactory<Object> factory =
          new DefaultClusterClientServiceLoader().getClusterClientFactory(config);
      try (ClusterDescriptor<Object> descriptor =
              factory.createClusterDescriptor(
                  new Configuration(config)
                      .set(RestOptions.RETRY_MAX_ATTEMPTS, 2)
                      .set(RestOptions.RETRY_DELAY, Duration.ofSeconds(1)));
          ClusterClient<Object> client =
              descriptor.retrieve(factory.getClusterId(config)).getClusterClient()) {
        return Optional.of(Polling.await(request.send(client)));
      }
    } catch (Exception e) {
      throw unreachable(e);
    }
  }

  private static StatementException unreachable(Exception cause) {
    return new StatementException(
        "Cannot reach the Flink cluster: "
            + StatementException.describe(cause)
            + ". Check that it runs, and rest.address and rest.port.");
  }
}
