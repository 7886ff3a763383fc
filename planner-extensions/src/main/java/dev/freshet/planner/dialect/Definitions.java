package dev.freshet.planner.dialect;

import java.util.function.UnaryOperator;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.flink.sql.parser.ddl.SqlAlterViewAs;
import org.apache.flink.sql.parser.ddl.SqlCreateTableAs;
import org.apache.flink.sql.parser.ddl.SqlCreateView;
import org.apache.flink.sql.parser.ddl.SqlReplaceTableAs;

/** Flink's definitions that hold a query. They cannot be changed, so each is made anew. */
final class Definitions {
  private Definitions() {}

  /** Any other statement is returned as it is. */
  static SqlNode withQuery(SqlNode statement, UnaryOperator<SqlNode> change) {
    SqlParserPos pos = statement.getParserPosition();
    if (statement instanceof SqlCreateView view) {
      return new SqlCreateView(
          pos,
          view.getViewName(),
          view.getFieldList(),
          change.apply(view.getQuery()),
          view.getReplace(),
          view.isTemporary(),
          view.isIfNotExists(),
          view.getComment().orElse(null),
          view.getProperties().orElse(null));
    } else if (statement instanceof SqlAlterViewAs view) {
      return new SqlAlterViewAs(pos, view.getViewIdentifier(), change.apply(view.getNewQuery()));
    } else if (statement instanceof SqlCreateTableAs table) {
      return new SqlCreateTableAs(
          pos,
          table.getTableName(),
          table.getColumnList(),
          table.getTableConstraints(),
          table.getPropertyList(),
          table.getDistribution(),
          table.getPartitionKeyList(),
          table.getWatermark().orElse(null),
          table.getComment().orElse(null),
          change.apply(table.getAsQuery()),
          table.isTemporary(),
          table.isIfNotExists());
    } else if (statement instanceof SqlReplaceTableAs table) {
      return new SqlReplaceTableAs(
          pos,
          table.getTableName(),
          table.getColumnList(),
          table.getTableConstraints(),
          table.getPropertyList(),
          table.getDistribution(),
          table.getPartitionKeyList(),
          table.getWatermark().orElse(null),
          table.getComment().orElse(null),
          change.apply(table.getAsQuery()),
          table.isTemporary(),
          table.isIfNotExists(),
          table.isCreateOrReplace());
    }
    return statement;
  }
}
