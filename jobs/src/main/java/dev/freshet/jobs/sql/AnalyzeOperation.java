package dev.freshet.jobs.sql;

import dev.freshet.planner.statement.StatementException;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.operations.ExecutableOperation;

/** {@code EXPLAIN ANALYZE} of a query. */
record AnalyzeOperation(SelectOperation query) implements ExecutableOperation {
  @Override
  public TableResultInternal execute(ExecutableOperation.Context context) {
    try {
      return Results.text(query.analyze(context));
    } catch (RuntimeException e) {
      throw StatementException.from("", e);
    }
  }

  @Override
  public String asSummaryString() {
    return "EXPLAIN ANALYZE";
  }
}
