package dev.freshet.jobs.cluster;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.ClusterClient;
import org.apache.flink.client.program.MiniClusterClient;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.NettyShuffleEnvironmentOptions;
import org.apache.flink.configuration.PipelineOptionsInternal;
import org.apache.flink.configuration.ResourceManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.state.rocksdb.RocksDBOptions;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** A Flink cluster inside this process. Jobs reach it without a round trip through REST. */
@Internal
public final class EmbeddedCluster implements AutoCloseable {
  /** The parallelism that Freshet has chosen, where the user has set none. */
  public static final ConfigOption<Integer> CHOSEN_PARALLELISM =
      ConfigOptions.key("freshet.chosen-parallelism").intType().noDefaultValue();

  private final FailableMiniCluster cluster;
  private final Configuration config;
  private final RunningJobs jobs;
  private final NetworkBudget network;
  private final SlotWatch slots;
  private int taskManager;
  private volatile boolean closed;

  private EmbeddedCluster(FailableMiniCluster cluster, Configuration config, RunningJobs jobs) {
    this.jobs = jobs;
    this.cluster = cluster;
    this.config = config;
    this.network = new NetworkBudget(config);
    this.slots = new SlotWatch(cluster, jobs);
  }

  /** Port 0 is any free one. The overrides win over Freshet's own choices. */
  public static EmbeddedCluster start(
      String host, int port, Path scratch, Configuration overrides, RunningJobs jobs)
      throws Exception {
    int parallelism = Math.min(8, Runtime.getRuntime().availableProcessors());
    Configuration config = new Configuration();
    config.set(CoreOptions.DEFAULT_PARALLELISM, parallelism);
    if (!overrides.contains(CoreOptions.DEFAULT_PARALLELISM)) {
      config.set(CHOSEN_PARALLELISM, parallelism);
    }
    config.set(CoreOptions.TMP_DIRS, scratch.toString());
    config.addAll(OriginPolicy.options(host, overrides));
    config.set(RestOptions.ADDRESS, host.equals("0.0.0.0") ? "127.0.0.1" : host);
    config.set(RestOptions.BIND_PORT, Integer.toString(port));
    config.set(JobManagerOptions.BIND_HOST, "127.0.0.1");
    config.set(TaskManagerOptions.BIND_HOST, "127.0.0.1");
    config.set(WebOptions.SUBMIT_ENABLE, false);
    // Batch jobs take whole slots. Continuous views take slivers of the one that is left over.
    config.set(TaskManagerOptions.NUM_TASK_SLOTS, parallelism + 1);
    config.set(
        TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ofMebiBytes(384L * (parallelism + 1)));
    // Flink allocates all of it at the start, and insists that the two bounds are equal.
    MemorySize network =
        overrides
            .getOptional(TaskManagerOptions.NETWORK_MEMORY_MAX)
            .or(() -> overrides.getOptional(TaskManagerOptions.NETWORK_MEMORY_MIN))
            .orElse(
                MemorySize.ofMebiBytes(
                    Math.min(
                        1024,
                        Math.max(
                            64L * parallelism * parallelism,
                            Math.min(512, (Runtime.getRuntime().maxMemory() >> 20) / 3)))));
    config.set(TaskManagerOptions.NETWORK_MEMORY_MIN, network);
    config.set(TaskManagerOptions.NETWORK_MEMORY_MAX, network);
    config.set(NettyShuffleEnvironmentOptions.NETWORK_SORT_SHUFFLE_MIN_BUFFERS, 64);
    // A job may wait long for its turn. SlotWatch fails one whose turn cannot come.
    config.set(JobManagerOptions.SLOT_REQUEST_TIMEOUT, Duration.ofHours(24));
    // Flink would let each job's request for slots wait, to serve it along with others.
    config.set(ResourceManagerOptions.REQUIREMENTS_CHECK_DELAY, Duration.ZERO);
    config.set(RocksDBOptions.USE_MANAGED_MEMORY, false);
    config.set(RocksDBOptions.FIX_PER_TM_MEMORY_SIZE, MemorySize.ofMebiBytes(512));
    // Accumulators, and so progress, travel with heartbeats, which idle jobs pay for too. A task
    // manager in this JVM cannot be
    // lost.
    config.set(HeartbeatManagerOptions.HEARTBEAT_INTERVAL, Duration.ofSeconds(2));
    config.set(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT, Duration.ofHours(24));
    // Threads that Iceberg shares between jobs keep the class loader of the job that started them.
    config.set(CoreOptions.CHECK_LEAKED_CLASSLOADER, false);
    // A task that is stuck in a catalog must not take the whole process down.
    config.set(TaskManagerOptions.TASK_CANCELLATION_TIMEOUT, Duration.ZERO);
    config.addAll(overrides);
    FailableMiniCluster cluster =
        new FailableMiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumTaskManagers(1)
                .setNumSlotsPerTaskManager(config.get(TaskManagerOptions.NUM_TASK_SLOTS))
                .build());
    cluster.start();
    config.set(DeploymentOptions.TARGET, "remote");
    config.set(RestOptions.PORT, cluster.getRestAddress().get().getPort());
    return new EmbeddedCluster(cluster, config, jobs);
  }

  /** Whether a session of this configuration runs its jobs here. */
  public boolean serves(Configuration session) {
    return !closed
        && config.get(RestOptions.PORT).equals(session.get(RestOptions.PORT))
        && config.get(RestOptions.ADDRESS).equals(session.get(RestOptions.ADDRESS))
        && "remote".equals(session.get(DeploymentOptions.TARGET));
  }

  public boolean isClosed() {
    return closed;
  }

  /** What a session needs to run its jobs here. */
  public Configuration config() {
    return new Configuration(config);
  }

  /** Ends the task manager with all its tasks, and starts another, as a fault would. */
  public void replaceTaskManager() throws Exception {
    cluster.terminateTaskManager(taskManager++).get();
    cluster.startTaskManager();
  }

  ClusterClient<?> client() {
    return new MiniClusterClient(config, cluster);
  }

  JobClient submit(StreamGraph graph) {
    JobGraph job =
        graph.getJobGraph(
            EmbeddedCluster.class.getClassLoader(),
            graph
                .getJobConfiguration()
                .getOptional(PipelineOptionsInternal.PIPELINE_FIXED_JOB_ID)
                .map(JobID::fromHexString)
                .orElseGet(JobID::generate));
    if (job.getJobType() == JobType.STREAMING) {
      // The budget forgets a job that is not listed, so admitting and submitting are one step.
      synchronized (network) {
        network.admit(job, Polling.await(cluster.listJobs()));
        Polling.await(cluster.submitJob(job));
      }
    } else {
      Polling.await(cluster.submitJob(job));
    }
    return new MiniClusterJobClient(
        job.getJobID(),
        cluster,
        EmbeddedCluster.class.getClassLoader(),
        MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
  }

  /** Cancels the jobs first, so that their checkpoints are kept and none counts as failed. */
  @Override
  public void close() {
    Cluster own = new Cluster(config, jobs, this);
    List<JobID> running =
        own.jobs().stream()
            .filter(job -> !job.getJobState().isGloballyTerminalState())
            .map(JobStatusMessage::getJobId)
            .toList();
    running.forEach(own::cancel);
    closed = true;
    slots.close();
    cluster.closeAsync().join();
  }
}
