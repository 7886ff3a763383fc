package dev.freshet.jobs.sql;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.view.SessionNames;
import dev.freshet.planner.query.NormalForm;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.StoredTypes;
import dev.freshet.planner.query.TableNeeds;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.util.ExceptionUtils;

/**
 * Flink's catalog cannot show a table that has a column of a type that Flink lacks. A view's
 * planner can, so it takes the batch queries on such a table.
 */
final class UnreadableColumns {
  private UnreadableColumns() {}

  /** The statement's operation, if such a table is why it has failed. Otherwise that is thrown. */
  static Operation planAround(
      RuntimeException failure, String text, Supplier<Session> sessions, boolean isBatch) {
    if (ExceptionUtils.findThrowable(failure, UnsupportedOperationException.class).isEmpty()) {
      throw failure;
    }
    Session session = sessions.get();
    SessionNames names = new SessionNames(session, List.of());
    QueryPlanner planner = names.planner(session.config());
    Operation operation;
    try {
      operation = planner.tables().getParser().parse(text).get(0);
    } catch (RuntimeException e) {
      throw oddTable(names).isPresent() ? e : failure;
    }
    ViewDefinition.BaseTable table = oddTable(names).orElseThrow(() -> failure);
    if (!isBatch || !(operation instanceof SelectOperation query)) {
      throw new StatementException(
          "Table "
              + table.name()
              + " has a column of a type that Flink lacks, such as geometry. Only a view, or a SELECT in batch mode, can read its other columns.");
    }
    // It refuses a query that reads such a column.
    TableNeeds.of(NormalForm.of(query.getCalciteTree(), planner), names.tables());
    return query;
  }

  private static Optional<ViewDefinition.BaseTable> oddTable(SessionNames names) {
    return names.tables().stream()
        .filter(table -> !table.schema().columns().stream().allMatch(StoredTypes::isReadable))
        .findFirst();
  }
}
