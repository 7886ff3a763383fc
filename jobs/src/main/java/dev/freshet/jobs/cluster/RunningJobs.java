package dev.freshet.jobs.cluster;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;

/** The jobs that this process has started for views and that have not ended, on any cluster. */
@Internal
public final class RunningJobs {
  /** Keeps a job listed until it is closed. */
  public interface Registration extends AutoCloseable {
    @Override
    void close();
  }

  private final Map<JobID, ViewJob> onFlink = new ConcurrentHashMap<>();
  private final Map<JobID, InProcessJob> inProcess = new ConcurrentHashMap<>();
  private final Set<JobID> starting = ConcurrentHashMap.newKeySet();
  private final AtomicLong changes = new AtomicLong();

  /** Counts a job as running from before its id is published until it is registered. */
  public Registration starting(JobID id) {
    starting.add(id);
    return () -> starting.remove(id);
  }

  boolean isStarting(JobID id) {
    return starting.contains(id);
  }

  Registration register(ViewJob job) {
    JobID id = job.client().getJobID();
    onFlink.put(id, job);
    changes.incrementAndGet();
    return () -> {
      onFlink.remove(id);
      changes.incrementAndGet();
    };
  }

  /**
   * Rises when one of those on Flink starts or ends. To list its jobs, Flink copies the execution
   * graph of each, so those who watch them list only when they have a reason.
   */
  public long changes() {
    return changes.get();
  }

  Registration register(InProcessJob job) {
    inProcess.put(job.id(), job);
    return () -> inProcess.remove(job.id());
  }

  public Optional<ViewJob> onFlink(JobID id) {
    return Optional.ofNullable(onFlink.get(id));
  }

  public boolean contains(JobID id) {
    return isStarting(id) || onFlink.containsKey(id) || inProcess.containsKey(id);
  }

  /** Empty for another process's job, and once a job has loaded its view. */
  public Optional<Progress> progressOf(JobID id) {
    return Optional.ofNullable(inProcess.get(id))
        .map(job -> job.progress().get())
        .or(() -> onFlink(id).flatMap(ViewJob::currentProgress));
  }

  public Optional<Progress> progressOf(String view) {
    return of(view).stream().flatMap(id -> progressOf(id).stream()).findAny();
  }

  public List<JobID> of(String view) {
    return Stream.concat(
            onFlink.values().stream()
                .filter(job -> job.view().equals(view))
                .map(job -> job.client().getJobID()),
            inProcess.values().stream()
                .filter(job -> job.view().equals(view))
                .map(InProcessJob::id))
        .toList();
  }

  Stream<InProcessJob> inProcess() {
    return inProcess.values().stream();
  }

  /** Asks the job to stop, without waiting. Returns whether it is one of these. */
  boolean cancel(JobID id) {
    Optional<Runnable> cancel =
        Optional.ofNullable(inProcess.get(id))
            .map(InProcessJob::cancel)
            .or(() -> onFlink(id).map(job -> job::cancel));
    cancel.ifPresent(Runnable::run);
    return cancel.isPresent();
  }
}
