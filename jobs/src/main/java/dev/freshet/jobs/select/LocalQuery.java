package dev.freshet.jobs.select;

import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.Progress;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.session.Background;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.driver.LocalDriver;
import dev.freshet.operators.engine.Step;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.table.api.TableException;
import org.apache.flink.util.OptionalFailure;
import org.jspecify.annotations.Nullable;

/**
 * A query that runs on this process's own threads, and waits whenever it is a few batches ahead of
 * its reader. To Flink's gateway, which wants a job for each query, it is that job.
 */
final class LocalQuery implements JobClient {
  private static final int BATCHES_AHEAD = 4;

  private final JobID id = JobID.generate();
  private final LocalDriver driver;
  private final Deque<Batch> unread = new ArrayDeque<>();
  private final CompletableFuture<JobExecutionResult> result = new CompletableFuture<>();
  private JobStatus status = JobStatus.RUNNING;
  private @Nullable Throwable failure;

  private LocalQuery(LocalDriver driver) {
    this.driver = driver;
  }

  /** {@code SHOW JOBS} lists it under the name until it has given its last batch. */
  static LocalQuery start(
      LocalDriver driver, Step plan, long rowsToRead, Cluster cluster, String name) {
    LocalQuery query = new LocalQuery(driver);
    RunningJobs.Registration listed =
        cluster.registerQuery(query.id, name, () -> query.progress(rowsToRead), query::stop);
    Background.run("query " + query.id, () -> query.run(plan, listed));
    return query;
  }

  private Progress progress(long rowsToRead) {
    long read = driver.count(Counter.ROWS_READ);
    return new Progress("query", read, Math.min(0.99, read / (rowsToRead + 1.0)));
  }

  private void run(Step plan, RunningJobs.Registration listed) {
    long start = System.currentTimeMillis();
    try {
      try (listed) {
        driver.run(plan, (lane, rows) -> put(rows));
      }
      end(JobStatus.FINISHED, null);
      Map<String, OptionalFailure<Object>> counters = new HashMap<>();
      driver.accumulators().forEach((name, value) -> counters.put(name, OptionalFailure.of(value)));
      result.complete(new JobExecutionResult(id, System.currentTimeMillis() - start, counters));
    } catch (Throwable e) {
      // An Error too, or the reader would wait for ever.
      end(JobStatus.FAILED, e);
      result.completeExceptionally(e);
    }
  }

  private synchronized void end(JobStatus outcome, @Nullable Throwable cause) {
    if (status == JobStatus.RUNNING) {
      status = outcome;
      failure = cause;
      notifyAll();
    }
  }

  private void stop() {
    end(JobStatus.CANCELED, new CancellationException("the query was cancelled"));
    driver.cancel();
  }

  private synchronized void put(Batch rows) {
    while (status == JobStatus.RUNNING && unread.size() >= BATCHES_AHEAD) {
      await();
    }
    if (status != JobStatus.RUNNING) {
      throw new CancellationException();
    }
    unread.add(rows);
    notifyAll();
  }

  /**
   * Null after the last batch. A query that has failed or was cancelled never seems to end well.
   */
  synchronized @Nullable Batch take() {
    while (!isReady()) {
      await();
    }
    if (failure != null) {
      throw new TableException("Failed to fetch next result", failure);
    }
    notifyAll();
    return unread.poll();
  }

  /** Whether {@link #take} would not wait. */
  synchronized boolean isReady() {
    return status != JobStatus.RUNNING || !unread.isEmpty();
  }

  @SuppressWarnings("WaitNotInLoop") // Its callers loop.
  private void await() {
    try {
      wait();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      stop();
    }
  }

  @Override
  public JobID getJobID() {
    return id;
  }

  @Override
  public synchronized CompletableFuture<JobStatus> getJobStatus() {
    return CompletableFuture.completedFuture(status);
  }

  @Override
  public CompletableFuture<Void> cancel() {
    stop();
    return result.handle((ended, cause) -> null);
  }

  @Override
  public CompletableFuture<JobExecutionResult> getJobExecutionResult() {
    return result.copy();
  }

  @Override
  public CompletableFuture<Map<String, Object>> getAccumulators() {
    return CompletableFuture.completedFuture(Map.of());
  }

  @Override
  public CompletableFuture<String> stopWithSavepoint(
      boolean drain, @Nullable String folder, SavepointFormatType format) {
    return triggerSavepoint(folder, format);
  }

  @Override
  public CompletableFuture<String> triggerSavepoint(
      @Nullable String folder, SavepointFormatType format) {
    return CompletableFuture.failedFuture(new TableException("A batch query has no savepoints."));
  }
}
