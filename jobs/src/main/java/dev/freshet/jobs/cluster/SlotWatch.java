package dev.freshet.jobs.cluster;

import dev.freshet.connectors.catalog.Threads;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.client.JobStatusMessage;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecution;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobgraph.JobType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fails a job of the embedded cluster that waits for slots which no job will ever free. Flink's own
 * time limit cannot tell such a job from one that waits its turn behind long batch jobs.
 */
final class SlotWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SlotWatch.class);

  /** The rounds, a second apart, for which nothing may change. Slots take a moment to come back. */
  private static final int PATIENCE = 5;

  /** While all jobs have their slots, the more there are, the less often they are listed. */
  private static final int JOBS_PER_QUIET_ROUND = 4;

  private static final int MOST_QUIET_ROUNDS = 20;

  /** The oldest waiting job and one of its tasks, and how many jobs had ended by then. */
  private record Standstill(JobID job, ExecutionAttemptID task, long endedJobs) {}

  private final FailableMiniCluster cluster;
  private final RunningJobs own;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Threads.named("freshet-slots"));

  /** The streaming jobs that have all their slots, and keep them. */
  private final Set<JobID> placed = new HashSet<>();

  private @Nullable Standstill last;
  private int rounds;
  private long changesSeen;
  private int quietRounds;

  SlotWatch(FailableMiniCluster cluster, RunningJobs own) {
    this.own = own;
    this.cluster = cluster;
    Future<?> unused = timer.scheduleWithFixedDelay(this::round, 1, 1, TimeUnit.SECONDS);
  }

  private void round() {
    if (quietRounds-- > 0 && changesSeen == own.changes()) {
      return;
    }
    changesSeen = own.changes();
    quietRounds = 0;
    try {
      Standstill now = standstill();
      rounds = Objects.equals(now, last) ? rounds + 1 : 0;
      last = now;
      if (now != null && rounds >= PATIENCE) {
        cluster.fail(
            now.job(),
            now.task(),
            new StatementException(
                "the embedded cluster has no room for this job, and no job that will end holds any. Lower its parallelism, stop a streaming job, or start Freshet with more of "
                    + TaskManagerOptions.NUM_TASK_SLOTS.key()
                    + ", "
                    + TaskManagerOptions.MANAGED_MEMORY_SIZE.key()
                    + " or "
                    + TaskManagerOptions.NETWORK_MEMORY_MAX.key()
                    + "."));
      }
    } catch (Exception e) {
      LOG.debug("Cannot look for jobs that lack slots", e);
    }
  }

  /** Null if no job waits, or if a batch job is at work. */
  private @Nullable Standstill standstill() throws Exception {
    List<JobStatusMessage> jobs = new ArrayList<>(cluster.listJobs().get());
    long ended = jobs.stream().filter(job -> job.getJobState().isGloballyTerminalState()).count();
    if (jobs.stream().anyMatch(job -> job.getJobState() == JobStatus.CANCELLING)) {
      return null;
    }
    if (jobs.stream()
        .allMatch(
            job ->
                job.getJobState().isGloballyTerminalState() || placed.contains(job.getJobId()))) {
      quietRounds = Math.min(MOST_QUIET_ROUNDS, placed.size() / JOBS_PER_QUIET_ROUND);
    }
    jobs.removeIf(job -> job.getJobState() != JobStatus.RUNNING);
    jobs.sort(Comparator.comparingLong(JobStatusMessage::getStartTime));
    placed.retainAll(jobs.stream().map(JobStatusMessage::getJobId).toList());
    Standstill oldest = null;
    for (JobStatusMessage job : jobs) {
      if (placed.contains(job.getJobId())) {
        continue;
      }
      AccessExecutionGraph graph = cluster.getExecutionGraph(job.getJobId()).get();
      boolean isBatch = graph.getJobType() == JobType.BATCH;
      boolean allRun = true;
      for (AccessExecutionVertex vertex : graph.getAllExecutionVertices()) {
        AccessExecution task = vertex.getCurrentExecutionAttempt();
        ExecutionState state = task.getState();
        allRun &= state == ExecutionState.RUNNING;
        if (state == ExecutionState.SCHEDULED) {
          oldest =
              oldest != null ? oldest : new Standstill(job.getJobId(), task.getAttemptId(), ended);
        } else if (isBatch && state != ExecutionState.CREATED && !state.isTerminal()) {
          return null;
        }
      }
      if (allRun && !isBatch) {
        placed.add(job.getJobId());
      }
    }
    return oldest;
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
