package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import java.io.Reader;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.calcite.config.Lex;
import org.apache.calcite.sql.SqlBasicCall;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.SqlUnknownLiteral;
import org.apache.calcite.sql.SqlUtil;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.flink.sql.parser.ddl.SqlCreateTableAs;
import org.apache.flink.sql.parser.ddl.SqlReplaceTableAs;
import org.apache.flink.sql.parser.impl.FlinkSqlParserImpl;
import org.apache.flink.sql.parser.validate.FlinkSqlConformance;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.planner.calcite.CalciteConfig;
import org.jspecify.annotations.Nullable;

/**
 * Flink's parser, which spells an {@code IN} list as comparisons. Calcite would cast the list's
 * values to the type on the left, so that {@code 15 IN (15.5, 20)} held, and no later rule could
 * tell that cast from a user's.
 */
final class InLists extends FlinkSqlParserImpl {
  private InLists(Reader text) {
    super(text);
  }

  /** Has a planner of this configuration use the parser, unless its user has given it another. */
  static void useIn(TableConfig config) {
    CalciteConfig given =
        config.getPlannerConfig().unwrap(CalciteConfig.class).orElse(CalciteConfig.DEFAULT());
    if (given.getSqlParserConfig().isEmpty()) {
      config.setPlannerConfig(
          CalciteConfig.createBuilder(given)
              .replaceSqlParserConfig(
                  SqlParser.config()
                      .withParserFactory(InLists::new)
                      .withConformance(FlinkSqlConformance.DEFAULT)
                      .withLex(Lex.JAVA)
                      .withIdentifierMaxLength(256))
              .build());
    }
  }

  @Override
  public SqlNode parseSqlExpressionEof() throws Exception {
    return respelled(super.parseSqlExpressionEof());
  }

  @Override
  public SqlNode parseSqlStmtEof() throws Exception {
    return respelled(super.parseSqlStmtEof());
  }

  @Override
  public SqlNodeList parseSqlStmtList() throws Exception {
    return respelled(super.parseSqlStmtList());
  }

  static <T extends SqlNode> T respelled(T tree) {
    visit(tree);
    return tree;
  }

  /**
   * In place, since not all of Flink's statements can be copied. A SQL view is parsed when read.
   */
  private static void visit(@Nullable SqlNode node) {
    if (node instanceof SqlNodeList list) {
      list.forEach(InLists::visit);
    } else if (node instanceof SqlCreateTableAs filled) {
      visit(filled.getAsQuery());
    } else if (node instanceof SqlReplaceTableAs filled) {
      visit(filled.getAsQuery());
    } else if (node instanceof SqlCall call && !call.isA(SqlKind.DDL)) {
      call.getOperandList().forEach(InLists::visit);
      if (call instanceof SqlBasicCall test
          && (test.getKind() == SqlKind.IN || test.getKind() == SqlKind.NOT_IN)
          && test.operand(1) instanceof SqlNodeList values
          && !values.stream().allMatch(InLists::survivesACast)) {
        SqlNode any = anyEquals(test.operand(0), values);
        // The call keeps its two operands.
        test.setOperand(
            0,
            test.getKind() == SqlKind.IN
                ? any
                : SqlStdOperatorTable.NOT.createCall(test.getParserPosition(), any));
        test.setOperand(1, SqlLiteral.createBoolean(false, test.getParserPosition()));
        test.setOperator(SqlStdOperatorTable.OR);
      }
    }
  }

  /** A text is meant to be cast. Iceberg has no number narrower than an {@code INT}. */
  private static boolean survivesACast(@Nullable SqlNode value) {
    if (value instanceof SqlNumericLiteral number) {
      return number.isInteger()
          && requireNonNull(number.bigDecimalValue()).toBigInteger().bitLength() < Integer.SIZE;
    } else if (value instanceof SqlUnknownLiteral typed) {
      return typed.tag.equals("DATE");
    } else if (value instanceof SqlCall row && row.getKind() == SqlKind.ROW) {
      return row.getOperandList().stream().allMatch(InLists::survivesACast);
    }
    return value instanceof SqlLiteral literal && literal.getTypeName() != SqlTypeName.TIMESTAMP;
  }

  /** A balanced tree, since a list may be long. */
  private static SqlNode anyEquals(SqlNode left, List<SqlNode> values) {
    if (values.size() == 1) {
      return equal(left, values.get(0));
    }
    int half = values.size() / 2;
    return SqlStdOperatorTable.OR.createCall(
        left.getParserPosition(),
        anyEquals(left, values.subList(0, half)),
        anyEquals(left, values.subList(half, values.size())));
  }

  private static SqlNode equal(SqlNode left, SqlNode right) {
    SqlParserPos place = right.getParserPosition();
    if (left instanceof SqlCall a
        && a.getKind() == SqlKind.ROW
        && right instanceof SqlCall b
        && b.getKind() == SqlKind.ROW
        && a.operandCount() == b.operandCount()) {
      return IntStream.range(0, a.operandCount())
          .mapToObj(i -> equal(a.operand(i), b.operand(i)))
          .reduce((first, second) -> SqlStdOperatorTable.AND.createCall(place, first, second))
          .orElseThrow();
    }
    return SqlUtil.isNullLiteral(right, false)
        ? SqlLiteral.createUnknown(place)
        : SqlStdOperatorTable.EQUALS.createCall(place, left, right);
  }
}
