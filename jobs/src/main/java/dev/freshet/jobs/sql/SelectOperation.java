package dev.freshet.jobs.sql;

import dev.freshet.jobs.select.EngineSelect;
import dev.freshet.jobs.session.Session;
import java.util.function.Function;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.delegation.Executor;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.expressions.DefaultSqlFactory;
import org.apache.flink.table.operations.ExecutableOperation;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;

/**
 * A batch query that runs on the engine if it can. Wherever it is not run as it is, as in the Table
 * API, it is Flink's own operation. It leans on {@code executeInternal} asking first whether an
 * operation can run itself.
 */
final class SelectOperation extends PlannerQueryOperation implements ExecutableOperation {
  private final PlannerQueryOperation query;
  private final String text;
  private final PlannerBase planner;
  private final Parser flink;
  private final Executor executor;

  SelectOperation(
      PlannerQueryOperation query,
      String text,
      PlannerBase planner,
      Parser flink,
      Executor executor) {
    super(query.getCalciteTree(), () -> query.asSerializableString(DefaultSqlFactory.INSTANCE));
    this.query = query;
    this.text = text;
    this.planner = planner;
    this.flink = flink;
    this.executor = executor;
  }

  @Override
  public TableResultInternal execute(ExecutableOperation.Context context) {
    return engine(context).run(query, text, asJob(context));
  }

  /** Runs the query, drops its rows, and gives its plan with the figures. */
  String analyze(ExecutableOperation.Context context) {
    return engine(context).analyze(query, text, asJob(context));
  }

  private EngineSelect engine(ExecutableOperation.Context context) {
    Session session =
        Session.of(
            context.getCatalogManager(), context.getFunctionCatalog(), context.getTableConfig());
    return new EngineSelect(session, planner, flink);
  }

  private Function<QueryOperation, TableResultInternal> asJob(ExecutableOperation.Context context) {
    return job -> new NestedEnvironment(context, executor, planner).executeInternal(job);
  }
}
