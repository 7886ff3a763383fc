package dev.freshet.jobs.cluster;

import dev.freshet.planner.statement.StatementException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.JobMessageParameters;
import org.apache.flink.runtime.rest.messages.JobVertexAccumulatorsHeaders;
import org.apache.flink.runtime.rest.messages.JobVertexMessageParameters;
import org.apache.flink.runtime.rest.messages.checkpoints.CheckpointIdPathParameter;
import org.apache.flink.runtime.rest.messages.checkpoints.CheckpointMessageParameters;
import org.apache.flink.runtime.rest.messages.checkpoints.CheckpointStatisticDetailsHeaders;
import org.apache.flink.runtime.rest.messages.checkpoints.CheckpointStatistics;
import org.apache.flink.runtime.rest.messages.checkpoints.CheckpointingStatisticsHeaders;
import org.apache.flink.runtime.rest.messages.checkpoints.TaskCheckpointStatistics;
import org.apache.flink.runtime.rest.messages.job.JobDetailsInfo;

/**
 * What Flink's REST port tells of one vertex of a job.
 *
 * @param counters its accumulators, as of its tasks' last heartbeats
 * @param stateBytes in the last complete checkpoint
 */
@Internal
public record VertexFigures(String name, Map<String, Object> counters, long stateBytes) {
  /** From the source on. */
  public static List<VertexFigures> of(Cluster cluster, JobID job) {
    return cluster
        .askByRest(
            client -> {
              RestClusterClient<?> rest = (RestClusterClient<?>) client;
              JobDetailsInfo details = Polling.await(rest.getJobDetails(job));
              Map<JobVertexID, TaskCheckpointStatistics> state = lastCheckpoint(rest, job);
              return java.util.concurrent.CompletableFuture.completedFuture(
                  details.getJobVertexInfos().stream()
                      .map(
                          vertex ->
                              new VertexFigures(
                                  vertex.getName(),
                                  counters(rest, job, vertex.getJobVertexID()),
                                  Optional.ofNullable(state.get(vertex.getJobVertexID()))
                                      .map(TaskCheckpointStatistics::getStateSize)
                                      .orElse(0L)))
                      .toList());
            })
        .orElseThrow(() -> new StatementException("This cluster has no REST port to ask."));
  }

  private static Map<JobVertexID, TaskCheckpointStatistics> lastCheckpoint(
      RestClusterClient<?> rest, JobID job) {
    JobMessageParameters all = new JobMessageParameters();
    all.jobPathParameter.resolve(job);
    CheckpointStatistics last =
        Polling.await(
                rest.sendRequest(
                    CheckpointingStatisticsHeaders.getInstance(),
                    all,
                    EmptyRequestBody.getInstance()))
            .getLatestCheckpoints()
            .getCompletedCheckpointStatistics();
    if (last == null) {
      return Map.of();
    }
    CheckpointMessageParameters one = new CheckpointMessageParameters();
    one.jobPathParameter.resolve(job);
    one.getPathParameters().stream()
        .filter(CheckpointIdPathParameter.class::isInstance)
        .forEach(id -> ((CheckpointIdPathParameter) id).resolve(last.getId()));
    return Polling.await(
            rest.sendRequest(
                CheckpointStatisticDetailsHeaders.getInstance(),
                one,
                EmptyRequestBody.getInstance()))
        .getCheckpointStatisticsPerTask();
  }

  private static Map<String, Object> counters(
      RestClusterClient<?> rest, JobID job, JobVertexID vertex) {
    JobVertexMessageParameters place = new JobVertexMessageParameters();
    place.jobPathParameter.resolve(job);
    place.jobVertexIdPathParameter.resolve(vertex);
    Map<String, Object> counters = new HashMap<>();
    org.apache.flink.runtime.rest.util.RestMapperUtils.getStrictObjectMapper()
        .valueToTree(
            Polling.await(
                rest.sendRequest(
                    JobVertexAccumulatorsHeaders.getInstance(),
                    place,
                    EmptyRequestBody.getInstance())))
        .path("user-accumulators")
        .forEach(
            counter -> counters.put(counter.path("name").asText(), counter.path("value").asLong()));
    return counters;
  }
}
