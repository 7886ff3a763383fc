package dev.freshet.jobs.sql;

import dev.freshet.jobs.parameter.StreamingInserts;
import dev.freshet.jobs.session.QueryTables;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.delegation.PlannerFactory;
import org.apache.flink.table.operations.ModifyOperation;
import org.apache.flink.table.planner.connectors.CollectDynamicSink;
import org.apache.flink.table.planner.delegation.StreamPlanner;
import org.apache.flink.table.planner.plan.nodes.calcite.Sink;
import org.apache.flink.table.planner.plan.optimize.Optimizer;

/** Flink's streaming planner, which paces inserts and corrects queries. */
final class FreshetStreamPlanner extends StreamPlanner {
  private final PlannerFactory.Context context;

  FreshetStreamPlanner(PlannerFactory.Context context) {
    super(
        context.getExecutor(),
        context.getTableConfig(),
        context.getModuleManager(),
        context.getFunctionCatalog(),
        context.getCatalogManager(),
        context.getClassLoader());
    this.context = context;
  }

  @Override
  public Parser getParser() {
    return new FreshetParser(super.getParser(), this, context);
  }

  @Override
  public Optimizer getOptimizer() {
    return new CorrectingOptimizer(super.getOptimizer(), this::prepare);
  }

  /** A job that writes elsewhere keeps Flink's plan, which its savepoints must fit. */
  private RelNode prepare(RelNode root) {
    return root instanceof Sink sink && !(sink.tableSink() instanceof CollectDynamicSink)
        ? root
        : CorrectingOptimizer.corrected(
            root, new QueryTables(FreshetPlannerFactory.session(context), false));
  }

  @Override
  public List<Transformation<?>> translate(List<ModifyOperation> operations) {
    return StreamingInserts.translate(
        FreshetPlannerFactory.session(context),
        operations,
        getExecEnv().getCheckpointConfig(),
        super::translate);
  }
}
