package dev.freshet.planner.dialect;

import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * Spells an {@code ASOF} join as a subquery that picks each row's nearest match.
 *
 * <pre>
 * a ASOF JOIN b ON a.k = b.k AND a.t >= b.t
 *
 * a JOIN LATERAL (SELECT * FROM b WHERE a.k = b.k AND a.t >= b.t ORDER BY b.t DESC LIMIT 1) b ON TRUE
 * </pre>
 */
final class AsofJoinRule {
  private static final Set<SqlKind> LESS =
      EnumSet.of(SqlKind.LESS_THAN, SqlKind.LESS_THAN_OR_EQUAL);
  private static final Set<SqlKind> GREATER =
      EnumSet.of(SqlKind.GREATER_THAN, SqlKind.GREATER_THAN_OR_EQUAL);

  private AsofJoinRule() {}

  static SqlNode apply(SqlJoin join, SqlNode on, Scope.Source right) {
    List<SqlNode> bounds = terms(on).filter(term -> term.getKind() != SqlKind.EQUALS).toList();
    SqlNode bound = bounds.size() == 1 ? bounds.get(0) : on;
    String alias = right.alias();
    if (alias == null
        || join.getRight() instanceof SqlJoin
        || !(bound.isA(LESS) || bound.isA(GREATER))
        || reads(Trees.operand(bound, 0), right) == reads(Trees.operand(bound, 1), right)) {
      throw Trees.refusal(
          join,
          "ASOF JOIN",
          "needs a table with a name, and a condition of equalities and one inequality between"
              + " its two sides, as in ON a.k = b.k AND a.t >= b.t.");
    }
    int side = reads(Trees.operand(bound, 0), right) ? 0 : 1;
    SqlParserPos pos = join.getParserPosition();
    SqlNode time = Trees.operand(bound, side);
    SqlNode key =
        bound.isA(side == 0 ? LESS : GREATER)
            ? SqlStdOperatorTable.DESC.createCall(pos, time)
            : time;
    SqlNode nearest =
        new SqlOrderBy(
            pos,
            Trees.selectAll(join.getRight(), on),
            SqlNodeList.of(key),
            null,
            Trees.number(join, 1));
    join.setRight(Trees.as(SqlStdOperatorTable.LATERAL.createCall(pos, nearest), alias));
    join.setOperand(5, SqlLiteral.createBoolean(true, pos));
    return join;
  }

  private static Stream<SqlNode> terms(SqlNode condition) {
    return condition.getKind() == SqlKind.AND
        ? ((SqlCall) condition).getOperandList().stream().flatMap(AsofJoinRule::terms)
        : Stream.of(condition);
  }

  private static boolean reads(SqlNode value, Scope.Source source) {
    List<Column> columns = Objects.requireNonNullElse(source.columns(), List.of());
    return Trees.contains(
        value,
        node ->
            node instanceof SqlIdentifier name
                && (name.isSimple()
                    ? columns.stream().anyMatch(column -> column.name().equals(name.getSimple()))
                    : name.names.get(0).equals(source.alias())));
  }
}
