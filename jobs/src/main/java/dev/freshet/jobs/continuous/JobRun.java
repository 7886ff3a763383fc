package dev.freshet.jobs.continuous;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.stage.Stage;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts a view's job, and records in the view how it ends. It outlives the session that made it.
 */
final class JobRun {
  private static final Logger LOG = LoggerFactory.getLogger(JobRun.class);

  private final Cluster cluster;
  private final TableAddress address;
  private final String name;
  private final JobPlan plan;
  private final Checkpoints checkpoints;

  JobRun(Session session, View view) {
    this.cluster = session.cluster();
    this.address = view.storage().address();
    this.name = view.toString();
    this.plan = new JobPlan(session, view);
    this.checkpoints = Checkpoints.of(view.storage(), session.config());
  }

  /** Claims the view for a new job, which goes on from the newest checkpoint if asked and able. */
  void start(Table view, boolean restore) {
    String checkpoint = restore ? checkpoints.newest(plan.fingerprint()).orElse(null) : null;
    if (checkpoint == null) {
      checkpoints.delete();
    }
    JobID id = JobID.generate();
    Configuration config =
        JobSettings.of(cluster.config(), id, checkpoints.directory(plan.fingerprint()), checkpoint);
    SlotSharingGroup sliver =
        cluster.embedded().isEmpty()
            ? null
            : SlotSharingGroup.newBuilder("view").setCpuCores(0.001).setTaskHeapMemoryMB(1).build();
    StreamExecutionEnvironment env =
        plan.build(config, config.get(JobSettings.BARRIER_INTERVAL), Stage.Limits.DEFAULT, sliver);
    view.updateProperties()
        .set(ViewProperties.JOB, id.toHexString())
        .remove(ViewProperties.ERROR)
        .commit();
    JobClient client = cluster.submit(env, "Freshet view " + name);
    LOG.info(
        "Started job {} for {} from {}", id, name, checkpoint == null ? "nothing" : checkpoint);
    Runnable unregister = new ViewJob(name, client, plan::progress).register();
    CompletableFuture<?> unused =
        client
            .getJobExecutionResult()
            .whenCompleteAsync(
                (result, failure) -> {
                  try {
                    if (failure != null
                        && ExceptionUtils.findThrowable(failure, JobCancellationException.class)
                            .isEmpty()) {
                      onFailure(id, failure, checkpoint != null);
                    }
                  } finally {
                    unregister.run();
                  }
                });
  }

  private void onFailure(JobID id, Throwable failure, boolean wasRestored) {
    LOG.warn("The job of {} failed", name, failure);
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      Table view = catalogs.current(address);
      ViewProperties.of(view).requireOwner(id.toHexString());
      if (wasRestored) {
        // The checkpoint may be the cause, and a rebuild needs none.
        start(view, false);
      } else {
        view.updateProperties()
            .set(ViewProperties.ERROR, StatementException.describe(failure))
            .commit();
      }
    } catch (IOException | RuntimeException e) {
      LOG.warn("Cannot record the failure of {}", name, e);
    }
  }
}
