package dev.freshet.jobs.serve;

import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.session.View;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.runtime.client.JobStatusMessage;

/**
 * The states of a cluster's jobs, listed no more often than they may have changed. This process
 * hears at once of the end of a job that it has started, and of no other's.
 */
final class JobStates {
  private static final long OTHERS_MILLIS = 5000;

  private final Cluster cluster;
  private Map<JobID, JobStatus> states = Map.of();
  private long changesSeen = -1;
  private long listedAt;

  JobStates(Cluster cluster) {
    this.cluster = cluster;
  }

  Map<JobID, JobStatus> now(List<View> views) {
    long changes = cluster.own().changes();
    List<JobID> jobs =
        views.stream()
            .filter(view -> !view.properties().isSuspended())
            .flatMap(view -> ContinuousViews.jobOf(view).stream())
            .toList();
    boolean isOld = System.currentTimeMillis() - listedAt > OTHERS_MILLIS;
    if (!jobs.isEmpty()
        && (changes != changesSeen
            || jobs.stream()
                .anyMatch(
                    job ->
                        cluster.own().contains(job)
                            ? states.get(job) != JobStatus.RUNNING
                            : isOld))) {
      states =
          cluster.jobs().stream()
              .collect(
                  Collectors.toMap(
                      JobStatusMessage::getJobId,
                      JobStatusMessage::getJobState,
                      (one, same) -> one));
      changesSeen = changes;
      listedAt = System.currentTimeMillis();
    }
    return states;
  }
}
