package dev.freshet.jobs.select;

import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.session.QueryTables;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.operators.driver.Fragment;
import dev.freshet.operators.driver.LocalDriver;
import dev.freshet.operators.engine.Step;
import dev.freshet.planner.engine.BatchPlan;
import dev.freshet.planner.engine.DriverChoice;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a session's batch query: on the local driver, on the bounded one, or, where the engine
 * refuses it, on Flink's own operators. It leans on {@code PlannerBase}.
 */
@Internal
public final class EngineSelect {
  private static final Logger LOG = LoggerFactory.getLogger(EngineSelect.class);

  private sealed interface Choice {}

  private record Local(BatchPlan plan, Step steps) implements Choice {}

  private record Bounded(BatchPlan plan, List<Fragment> fragments) implements Choice {}

  private record Refused(String reason) implements Choice {}

  private final Session session;
  private final PlannerBase flinkPlanner;
  private final Parser flinkParser;
  private final QueryPlanner planner;
  private final Cluster cluster;
  private final DriverChoice drivers;

  public EngineSelect(Session session, PlannerBase flinkPlanner, Parser flinkParser) {
    this.session = session;
    this.flinkPlanner = flinkPlanner;
    this.flinkParser = flinkParser;
    this.planner = new QueryPlanner(flinkPlanner);
    this.cluster = session.cluster();
    this.drivers = new DriverChoice(session.config(), cluster.isEmbedded());
  }

  /** {@code asJob} has Flink run an operation and collect its rows. */
  public TableResultInternal run(
      PlannerQueryOperation query,
      String text,
      Function<QueryOperation, TableResultInternal> asJob) {
    return run(choose(query, false), query, text, asJob);
  }

  /** Runs it to its end, and gives the plan with its figures in place of the rows. */
  public String analyze(
      PlannerQueryOperation query,
      String text,
      Function<QueryOperation, TableResultInternal> asJob) {
    long start = System.nanoTime();
    Choice choice = choose(query, true);
    TableResultInternal result = run(choice, query, text, asJob);
    long rows = 0;
    CloseableIterator<RowData> all = result.collectInternal();
    try {
      for (; all.hasNext(); all.next()) {
        rows++;
      }
    } finally {
      IOUtils.closeQuietly(all);
    }
    String totals =
        "In all: rows=" + rows + ", ms=" + (System.nanoTime() - start) / 1_000_000 + "\n";
    if (choice instanceof Refused refused) {
      return totals
          + "Flink's operators ran it, which are not measured, because "
          + refused.reason()
          + ".\n";
    }
    Map<String, Object> counters =
        Polling.await(result.getJobClient().orElseThrow().getJobExecutionResult())
            .getAllAccumulatorResults();
    return totals + planOf(choice).explain(counters);
  }

  private static BatchPlan planOf(Choice choice) {
    return choice instanceof Local local ? local.plan() : ((Bounded) choice).plan();
  }

  private TableResultInternal run(
      Choice choice,
      PlannerQueryOperation query,
      String text,
      Function<QueryOperation, TableResultInternal> asJob) {
    if (choice instanceof Local local) {
      LocalDriver driver =
          new LocalDriver(
              parallelism(), drivers.localMemory(), session.config(), planner.classLoader());
      return LocalRows.of(
          LocalQuery.start(driver, local.steps(), local.plan().tableRows(), cluster, text),
          query.getResolvedSchema(),
          planner.config(),
          planner.classLoader());
    } else if (choice instanceof Bounded bounded) {
      return asJob.apply(
          BoundedRows.of(
              bounded.fragments(), query.getResolvedSchema(), parallelism(), session.config()));
    }
    return asJob.apply(query);
  }

  /** The section of {@code EXPLAIN} that says what runs the query. */
  public String explain(PlannerQueryOperation query) {
    Choice choice = choose(query, false);
    String heading = "== Freshet ==\n";
    if (choice instanceof Refused refused) {
      return heading + "Flink's operators run the plan above, because " + refused.reason() + ".\n";
    }
    return heading
        + "The engine runs this plan instead, "
        + (choice instanceof Local ? "in this process" : "as a Flink job")
        + ":\n"
        + atOneTime(planOf(choice)::explain);
  }

  private Choice choose(PlannerQueryOperation query, boolean measures) {
    if (!session.config().get(Setting.ENGINE_SELECTS)) {
      return new Refused(Setting.ENGINE_SELECTS.key() + " is false");
    }
    try {
      return atOneTime(
          () -> {
            BatchPlan plan = plan(query, drivers.allowsLocal());
            if (plan.isBoundToThisProcess() && !drivers.prefersLocalQuery(plan)) {
              plan = plan(query, false);
            }
            plan = measures ? plan.measured() : plan;
            // Rows that were handed out cannot be taken back, so a local run never gives up.
            return drivers.prefersLocalQuery(plan)
                ? new Local(plan, plan.local(Long.MAX_VALUE))
                : new Bounded(plan, plan.fragments());
          });
    } catch (Unsupported e) {
      return new Refused("the engine refuses this: " + e.construct());
    } catch (RuntimeException | AssertionError e) {
      // If the fault is the query's or a table's, Flink reports it in its usual way.
      LOG.info("The engine cannot plan a query", e);
      return new Refused("the engine cannot plan it: " + StatementException.describe(e));
    }
  }

  private BatchPlan plan(PlannerQueryOperation query, boolean topsUp) {
    return BatchPlan.of(
        BoundSelect.of(
            query.getCalciteTree(), new QueryTables(session, topsUp), flinkParser, planner),
        planner);
  }

  /** Flink's code for {@code NOW()} and its like reads a time that these calls set. */
  private <T> T atOneTime(Supplier<T> planning) {
    flinkPlanner.beforeTranslation();
    try {
      return planning.get();
    } finally {
      flinkPlanner.afterTranslation();
    }
  }

  private int parallelism() {
    int ofTables =
        session.config().get(ExecutionConfigOptions.TABLE_EXEC_RESOURCE_DEFAULT_PARALLELISM);
    return ofTables > 0
        ? ofTables
        : Math.max(
            1,
            session
                .config()
                .getOptional(CoreOptions.DEFAULT_PARALLELISM)
                .orElseGet(planner.streams()::getParallelism));
  }
}
