package dev.freshet.jobs.cluster;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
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
import org.apache.flink.util.concurrent.FixedRetryStrategy;
import org.jspecify.annotations.Nullable;

/**
 * A mini cluster that can fail a job with a reason, where Flink's can only cancel it. It leans on
 * {@code MiniCluster}'s protected methods and on {@code JobMasterGateway}.
 */
final class FailableMiniCluster extends MiniCluster {
  private @Nullable RpcService rpc;

  FailableMiniCluster(MiniClusterConfiguration config) {
    super(config);
  }

  @Override
  protected RpcService createLocalRpcService(Configuration config, RpcSystem system)
      throws Exception {
    rpc = super.createLocalRpcService(config, system);
    return rpc;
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
