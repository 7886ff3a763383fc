package dev.freshet.jobs.continuous;

import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.session.Background;
import dev.freshet.jobs.session.ViewErrors;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.runtime.client.JobExecutionException;

/** Keeps a streaming job among this process's own until its end has been dealt with. */
@Internal
public final class JobWatch {
  private JobWatch() {}

  /** Neither action runs for a job that was cancelled. */
  public static void start(
      Cluster cluster, ViewJob job, Runnable onFinish, Consumer<Throwable> onFailure) {
    RunningJobs.Registration registration = cluster.register(job);
    CompletableFuture<?> unused =
        job.client()
            .getJobExecutionResult()
            .whenCompleteAsync(
                (result, failure) -> {
                  try (registration) {
                    if (failure == null) {
                      onFinish.run();
                    } else if (isTheJobs(failure)) {
                      onFailure.accept(failure);
                    }
                  }
                },
                task -> Background.run("watch " + job.view(), task));
  }

  /** Any other failure is one to reach the cluster, and says nothing of the job. */
  private static boolean isTheJobs(Throwable failure) {
    return ViewErrors.has(failure, JobExecutionException.class)
        && !ViewErrors.has(failure, JobCancellationException.class);
  }
}
