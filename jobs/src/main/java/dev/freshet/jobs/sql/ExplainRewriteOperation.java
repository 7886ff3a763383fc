package dev.freshet.jobs.sql;

import dev.freshet.jobs.rewrite.QueryRewrite;
import dev.freshet.jobs.session.Session;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.function.Function;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.operations.ExecutableOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;

/**
 * {@code EXPLAIN REWRITE}, which unlike Freshet's other statements needs the session's own parser.
 */
record ExplainRewriteOperation(
    Statement.Query query, Function<String, Operation> parser, Parser flink)
    implements ExecutableOperation {
  @Override
  public TableResultInternal execute(ExecutableOperation.Context context) {
    try {
      if (!(parser.apply(query.inPlace()) instanceof PlannerQueryOperation parsed)) {
        throw new StatementException("EXPLAIN REWRITE must be followed by a query.");
      }
      Session session =
          Session.of(
              context.getCatalogManager(), context.getFunctionCatalog(), context.getTableConfig());
      if (session.config().get(ExecutionOptions.RUNTIME_MODE) != RuntimeExecutionMode.BATCH) {
        throw new StatementException(
            "Only batch queries are answered from views. Run SET execution.runtime-mode = batch.");
      }
      return Results.of(
          QueryRewrite.Verdict.class,
          QueryRewrite.explain(session, flink, parsed.getCalciteTree()));
    } catch (RuntimeException e) {
      throw StatementException.from("", e);
    }
  }

  @Override
  public String asSummaryString() {
    return "EXPLAIN REWRITE";
  }
}
