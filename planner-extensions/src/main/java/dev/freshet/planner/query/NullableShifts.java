package dev.freshet.planner.query;

import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.fun.SqlCase;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.util.SqlBasicVisitor;
import org.jspecify.annotations.Nullable;
/**
 * Calcite takes {@code LAG} and {@code LEAD} to be {@code NOT NULL} when their default is, though the
 * value that they find may be null. This makes each default nullable.
 */
final class NullableShifts extends SqlBasicVisitor<Void> {
  @Override
  public @Nullable Void visit(SqlCall call) {
    String name = call.getOperator().getName();
    if ((name.equalsIgnoreCase("LAG") || name.equalsIgnoreCase("LEAD")) && call.operandCount() == 3) {
      SqlParserPos at = call.getParserPosition();
      call.setOperand(2, new SqlCase(at, null, SqlNodeList.of(SqlLiteral.createBoolean(true, at)), SqlNodeList.of(call.<SqlNode>operand(2)), SqlLiteral.createNull(at)));
    }
    return super.visit(call);
  }
}
