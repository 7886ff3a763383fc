package dev.freshet.jobs.cluster;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobmaster.JobMasterGateway;
import org.apache.flink.runtime.jobmaster.JobMasterId;
import org.apache.flink.runtime.leaderretrieval.LeaderRetrievalService;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcService;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.runtime.taskmanager.TaskExecutionState;
import org.apache.flink.runtime.webmonitor.retriever.impl.RpcGatewayRetriever;
import org.apache.flink.util.Preconditions;
import org.apache.flink.util.concurrent.FixedRetryStrategy;
import org.apache.flink.util.concurrent.FutureUtils;
import org.jspecify.annotations.Nullable;

/**
 * A mini cluster that can fail a job with a reason, where Flink's can only cancel it, and that
 * lists its jobs cheaply. It leans on {@code MiniCluster}'s protected methods and on {@code
 * JobMasterGateway}.
 */
final class FailableMiniCluster extends MiniCluster {
  /** The jobs, and before they were listed, how many there were in each state. */
  private record Listing(List<Integer> counts, List<JobStatusMessage> jobs) {}

  private @Nullable RpcService rpc;
  private volatile Listing listing = new Listing(List.of(), List.of());

  FailableMiniCluster(MiniClusterConfiguration config) {
    super(config);
  }

  @Override
  protected RpcService createLocalRpcService(Configuration config, RpcSystem system)
      throws Exception {
    rpc = super.createLocalRpcService(config, system);
    return rpc;
  }

  /**
   * For each job that it lists, Flink copies the whole execution graph. So while no job has come or
   * gone, this asks only for the states of those that it has listed before.
   */
  @Override
  public CompletableFuture<Collection<JobStatusMessage>> listJobs() {
    return requestClusterOverview()
        .thenCompose(
            overview -> {
              List<Integer> counts =
                  List.of(
                      overview.getNumJobsRunningOrPending(),
                      overview.getNumJobsFinished(),
                      overview.getNumJobsCancelled(),
                      overview.getNumJobsFailed());
              Listing known = listing;
              return known.counts().equals(counts)
                  ? withStatesNow(known.jobs()).exceptionallyCompose(ended -> listAnew(counts))
                  : listAnew(counts);
            });
  }

  private CompletableFuture<Collection<JobStatusMessage>> listAnew(List<Integer> counts) {
    return super.listJobs()
        .thenApply(
            jobs -> {
              listing = new Listing(counts, List.copyOf(jobs));
              return jobs;
            });
  }

  /** It fails if one of them has ended, since another may have taken its place in the counts. */
  private CompletableFuture<Collection<JobStatusMessage>> withStatesNow(
      List<JobStatusMessage> jobs) {
    return FutureUtils.combineAll(
        jobs.stream()
            .map(
                job ->
                    job.getJobState().isGloballyTerminalState()
                        ? CompletableFuture.completedFuture(job)
                        : getJobStatus(job.getJobId())
                            .thenApply(
                                state -> {
                                  Preconditions.checkState(!state.isGloballyTerminalState());
                                  return new JobStatusMessage(
                                      job.getJobId(), job.getJobName(), state, job.getStartTime());
                                }))
            .toList());
  }

  /** Reports one of the job's tasks as failed, for a reason that allows no restart. */
  void fail(JobID job, ExecutionAttemptID task, Exception reason) throws Exception {
    RpcGatewayRetriever<JobMasterId, JobMasterGateway> master =
        new RpcGatewayRetriever<>(
            requireNonNull(rpc),
            JobMasterGateway.class,
            JobMasterId::fromUuidOrNull,
            new FixedRetryStrategy(0, Duration.ZERO));
    LeaderRetrievalService leader = getHaServices().getJobManagerLeaderRetriever(job, "");
    leader.start(master);
    try {
      master
          .getFuture()
          .thenCompose(
              gateway ->
                  gateway.updateTaskExecutionState(
                      new TaskExecutionState(
                          task, ExecutionState.FAILED, new SuppressRestartsException(reason))))
          .get(1, TimeUnit.MINUTES);
    } finally {
      leader.stop();
    }
  }
}
