package dev.freshet.planner.query;

import dev.freshet.planner.statement.StatementException;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlHint;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.fun.SqlCase;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.util.SqlBasicVisitor;
import org.jspecify.annotations.Nullable;

/** Deals with what must be caught in a query's syntax tree, because validation loses it. */
final class SyntaxCheck extends SqlBasicVisitor<Void> {
  @Override
  public @Nullable Void visit(SqlCall call) {
    if (call instanceof SqlHint hint && hint.getName().equalsIgnoreCase("OPTIONS")) {
      throw new StatementException(
          "An OPTIONS hint is not supported: a view follows its tables' current snapshots. Remove the hint.");
    }
    String name = call.getOperator().getName();
    if (call instanceof SqlSelect select
        && select.getGroup() != null
        && select.getGroup().stream()
            .anyMatch(
                key ->
                    key instanceof SqlCall window
                        && window
                            .getOperator()
                            .getName()
                            .matches("(?i)\\$?(TUMBLE|HOP|SESSION)"))) {
      throw new StatementException(
          "A window function in GROUP BY is not supported. Write FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), size)), and group by window_start.");
    }
    if ((name.equalsIgnoreCase("LAG") || name.equalsIgnoreCase("LEAD"))
        && call.operandCount() == 3) {
      // Calcite takes these to be NOT NULL when their default is, though the value found may be
      // null.
      SqlParserPos at = call.getParserPosition();
      call.setOperand(
          2,
          new SqlCase(
              at,
              null,
              SqlNodeList.of(SqlLiteral.createBoolean(true, at)),
              SqlNodeList.of(call.<SqlNode>operand(2)),
              SqlLiteral.createNull(at)));
    }
    return super.visit(call);
  }
}
