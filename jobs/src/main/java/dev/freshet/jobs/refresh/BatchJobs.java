package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.batch.WeightedSink;
import dev.freshet.connectors.batch.WeightedSinkOperator;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.cluster.Progress;
import dev.freshet.jobs.cluster.RunningJobs;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.driver.BoundedDriver;
import dev.freshet.operators.driver.Fragment;
import dev.freshet.operators.driver.LocalDriver;
import dev.freshet.operators.engine.Step;
import dev.freshet.planner.engine.BatchPlan;
import dev.freshet.planner.engine.DriverChoice;
import dev.freshet.planner.query.CodeGeneration;
import dev.freshet.planner.query.Corrections;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.refresh.FlinkScans;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.refresh.Scan;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Sort;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.BatchShuffleMode;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.config.AggregatePhaseStrategy;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a refresh's plans: on the local driver, on the bounded one, or, where the engine refuses
 * one, on Flink's own batch operators. It leans on {@code PlannerQueryOperation}.
 */
@Internal
public final class BatchJobs {
  /** Flink's operators run a job that reads fewer rows in one slot, with all its steps at once. */
  private static final long SMALL_JOB_ROWS = 2_000_000;

  /** As text, since Flink is slow to make that of other values. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          OptimizerConfigOptions.TABLE_OPTIMIZER_BROADCAST_JOIN_THRESHOLD.key(),
              Long.toString(64L << 20),
          JobManagerOptions.SCHEDULER.key(), JobManagerOptions.SchedulerType.Default.name(),
          PipelineOptions.OBJECT_REUSE.key(), "true");

  /**
   * A view's meaning comes from its own settings, and not from the session that refreshes it. Under
   * __table, Flink notes when the session's last query began.
   */
  private static final Pattern NOT_INHERITED =
      Pattern.compile("(table|__table|execution\\.checkpointing|execution\\.state-recovery)\\.");

  private static final Logger LOG = LoggerFactory.getLogger(BatchJobs.class);

  private final Cluster cluster;
  private final QueryPlanner planner;
  private final String view;
  private final int parallelism;
  private final int codeLength;

  private final @Nullable StringBuilder analysis;
  private boolean hasSubmitted;

  /** Each plan that it runs goes to the analysis, if there is one, with its figures. */
  public BatchJobs(
      Cluster cluster, QueryPlanner planner, String view, @Nullable StringBuilder analysis) {
    this.analysis = analysis;
    this.cluster = cluster;
    this.planner = planner;
    this.view = view;
    this.parallelism = planner.streams().getParallelism();
    this.codeLength = planner.config().get(TableConfigOptions.MAX_LENGTH_GENERATED_CODE);
  }

  /** The configuration for the planner of such jobs. */
  public static Configuration config(Configuration session) {
    Configuration config = Configuration.fromMap(DEFAULTS);
    session.keySet().stream()
        .filter(key -> !NOT_INHERITED.matcher(key).lookingAt())
        .forEach(key -> config.setString(key, session.getString(key, "")));
    return config;
  }

  /**
   * Gives the sinks a plan's rows, and returns the run's accumulators. Empty if there is no plan.
   *
   * @param plans makes the plan, which differs by driver in how it prunes
   */
  public Optional<Map<String, Object>> write(
      Function<Reads, Optional<RelNode>> plans,
      Reads reads,
      String stage,
      Supplier<WeightedSink> sinks) {
    DriverChoice drivers = new DriverChoice(planner.config(), cluster.isEmbedded());
    try {
      if (drivers.allowsLocal()) {
        Optional<BatchPlan> plan = plans.apply(reads.deferred()).map(this::forTable);
        if (plan.isEmpty() || drivers.prefersLocal(plan.get())) {
          return plan.map(local -> runLocally(local, drivers, stage, sinks));
        }
      }
    } catch (BatchPlan.TooManyRows | Unsupported e) {
      LOG.debug("A step of {} needs a Flink job", view, e);
    }
    return plans.apply(reads).map(plan -> runAsJob(plan, stage, sinks.get()));
  }

  /** Whether no plan that the engine takes becomes a Flink job. */
  boolean areAllLocal() {
    return cluster.isEmbedded() && new DriverChoice(planner.config(), true).allowsLocal();
  }

  private BatchPlan forTable(RelNode rows) {
    BatchPlan plan = BatchPlan.sortedInParts(rows, planner);
    return analysis == null ? plan : plan.measured();
  }

  private Map<String, Object> noted(
      String stage, Map<String, Object> counters, Function<Map<String, Object>, String> plan) {
    if (analysis != null) {
      analysis.append("\nIn ").append(stage).append(":\n").append(plan.apply(counters));
    }
    return counters;
  }

  private Map<String, Object> runLocally(
      BatchPlan plan, DriverChoice drivers, String stage, Supplier<WeightedSink> sinks) {
    Step steps = plan.local(drivers.localRows());
    LocalDriver driver =
        new LocalDriver(
            parallelism, drivers.localMemory(), cluster.config(), planner.classLoader());
    long rowsToRead = plan.tableRows();
    try (RunningJobs.Registration unused =
        cluster.register(
            view,
            () -> progress(stage, driver.count(Counter.ROWS_READ), rowsToRead),
            driver::cancel)) {
      driver.write(steps, sinks, plan.isSorted());
      return noted(stage, driver.accumulators(), plan::explain);
    } catch (CancellationException e) {
      throw StatementException.cancelled();
    }
  }

  private Map<String, Object> runAsJob(RelNode rows, String stage, WeightedSink sink) {
    BatchPlan plan = forTable(rows);
    List<Fragment> fragments;
    try {
      fragments = plan.fragments();
    } catch (Unsupported e) {
      return noted(
          stage,
          runOnFlinksOperators(rows, stage, sink),
          unused -> "Flink's operators ran it, which are not measured.\n");
    }
    configure(false);
    BoundedDriver.write(
        planner.streams(),
        fragments,
        planner.config().get(DriverChoice.TASK_MEMORY).getBytes(),
        sink);
    return noted(stage, submit(stage, rowsToRead(rows)), plan::explain);
  }

  /** Returns the job's accumulators. */
  Map<String, Object> runOnFlinksOperators(RelNode plan, String stage, WeightedSink sink) {
    configure(rowsToRead(plan) < SMALL_JOB_ROWS);
    org.apache.flink.table.api.Table table = table(plan);
    DataStream<RowData> rows =
        planner
            .tables()
            .toDataStream(
                table,
                DataTypeUtils.toInternalDataType(
                    table.getResolvedSchema().toPhysicalRowDataType()));
    rows.transform("Write", BasicTypeInfo.VOID_TYPE_INFO, new WeightedSinkOperator(sink))
        .setParallelism(plan instanceof Sort ? 1 : rows.getParallelism());
    return submit(stage, rowsToRead(plan));
  }

  private static long rowsToRead(RelNode plan) {
    return Scan.allIn(plan).stream()
        .flatMap(scan -> scan.sources().stream())
        .mapToLong(source -> TableStep.rows(source.files()))
        .sum();
  }

  private static Progress progress(String stage, long read, long rowsToRead) {
    return new Progress(stage, read, Math.min(0.99, read / (rowsToRead + 1.0)));
  }

  private Map<String, Object> submit(String stage, long rowsToRead) {
    JobClient client = cluster.submit(planner.streams(), ViewJob.REFRESHES + view);
    RunningJobs.Registration registration =
        cluster.register(
            new ViewJob(
                view,
                client,
                counters -> progress(stage, Counter.ROWS_READ.in(counters), rowsToRead)));
    try (registration) {
      return Polling.await(client.getJobExecutionResult()).getAllAccumulatorResults();
    } catch (StatementException cancelled) {
      CompletableFuture<?> unused = client.cancel();
      throw cancelled;
    }
  }

  /** Whether it has run a Flink job, and changed the planner's settings for that. */
  boolean hasSubmitted() {
    return hasSubmitted;
  }

  private void configure(boolean small) {
    hasSubmitted = true;
    int tasks = small ? 1 : parallelism;
    planner.streams().setParallelism(tasks);
    planner
        .config()
        .set(CoreOptions.DEFAULT_PARALLELISM, tasks)
        .set(ExecutionConfigOptions.TABLE_EXEC_RESOURCE_DEFAULT_PARALLELISM, tasks)
        .set(
            ExecutionOptions.BATCH_SHUFFLE_MODE,
            small
                ? BatchShuffleMode.ALL_EXCHANGES_PIPELINED
                : BatchShuffleMode.ALL_EXCHANGES_BLOCKING)
        .set(
            OptimizerConfigOptions.TABLE_OPTIMIZER_AGG_PHASE_STRATEGY,
            small ? AggregatePhaseStrategy.ONE_PHASE : AggregatePhaseStrategy.AUTO)
        .set(
            TableConfigOptions.MAX_LENGTH_GENERATED_CODE,
            small ? CodeGeneration.UNSPLIT_LENGTH : codeLength);
  }

  String explain(RelNode plan) {
    try {
      return forTable(plan).explain();
    } catch (Unsupported e) {
      return explainOnFlinksOperators(plan);
    }
  }

  private String explainOnFlinksOperators(RelNode plan) {
    String all = table(plan).explain();
    String heading = "== Optimized Execution Plan ==\n";
    return all.substring(all.indexOf(heading) + heading.length());
  }

  private org.apache.flink.table.api.Table table(RelNode plan) {
    return planner
        .tables()
        .createTable(
            new PlannerQueryOperation(
                FlinkScans.in(Corrections.forFlinksCode(plan), planner), () -> view));
  }
}
