package dev.freshet.planner.dialect;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlDataTypeSpec;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.validate.SqlValidator;
import org.jspecify.annotations.Nullable;

/**
 * Gives the types of expressions before their query is valid. It asks Flink's validator about one
 * call at a time, with parameters for its operands, so the tree itself is never touched.
 */
final class Typing {
  private static final Set<String> AS_FIRST_OPERAND =
      Set.of(
          "AS",
          "OVER",
          "FILTER",
          "IGNORE NULLS",
          "RESPECT NULLS",
          "LAG",
          "LEAD",
          "FIRST_VALUE",
          "LAST_VALUE");
  private static final Set<String> RANKS = Set.of("ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE");

  private final SqlValidator validator;
  private final IdentityHashMap<SqlNode, Supplier<@Nullable RelDataType>> known =
      new IdentityHashMap<>();

  Typing(SqlValidator validator) {
    this.validator = validator;
  }

  /** For names and subqueries, whose types follow from their scope. */
  void declare(SqlNode node, Supplier<@Nullable RelDataType> type) {
    known.put(node, type);
  }

  boolean is(SqlNode node, Predicate<RelDataType> test) {
    RelDataType type = of(node);
    return type != null && test.test(type);
  }

  boolean is(SqlNode node, SqlTypeName name) {
    return is(node, type -> type.getSqlTypeName() == name);
  }

  /** With or without a time zone. */
  boolean isTimestamp(SqlNode node) {
    return is(node, SqlTypeName.TIMESTAMP) || isZoned(node);
  }

  boolean isZoned(SqlNode node) {
    return is(node, SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE);
  }

  /** Null for a bare {@code NULL}, and for an expression that is not valid. */
  @Nullable RelDataType of(SqlNode node) {
    Supplier<@Nullable RelDataType> declared = known.get(node);
    RelDataType type = declared != null ? declared.get() : derive(node);
    known.put(node, () -> type);
    return type;
  }

  private @Nullable RelDataType derive(SqlNode node) {
    String name = Trees.nameOf(node);
    if (Trees.isNull(node) || node.isA(SqlKind.QUERY)) {
      return null;
    } else if (AS_FIRST_OPERAND.contains(name) && ((SqlCall) node).operandCount() > 0) {
      return of(Trees.operand(node, 0));
    } else if (RANKS.contains(name)) {
      return validator.getTypeFactory().createSqlType(SqlTypeName.BIGINT);
    } else if (node.isA(
        EnumSet.of(SqlKind.IN, SqlKind.NOT_IN, SqlKind.EXISTS, SqlKind.SOME, SqlKind.ALL))) {
      return validator.getTypeFactory().createSqlType(SqlTypeName.BOOLEAN);
    }
    try {
      if (node.getKind() == SqlKind.CAST && Trees.operand(node, 1) instanceof SqlDataTypeSpec to) {
        return to.deriveType(validator, true);
      }
      Map<String, RelDataType> parameters = new HashMap<>();
      SqlNode alone = node instanceof SqlCall call ? withParameters(call, parameters) : node;
      return validator.getValidatedNodeType(
          validator.validateParameterizedExpression(alone, parameters));
    } catch (RuntimeException | AssertionError invalid) {
      // Flink says what is wrong when it validates the whole query.
      return null;
    }
  }

  private SqlNode withParameters(SqlCall call, Map<String, RelDataType> parameters) {
    List<@Nullable SqlNode> operands = new ArrayList<>();
    for (SqlNode operand : call.getOperandList()) {
      boolean isField = call.getKind() == SqlKind.DOT && operands.size() == 1;
      operands.add(operand == null || isField ? operand : parameter(operand, parameters));
    }
    return call.getOperator()
        .createCall(call.getFunctionQuantifier(), call.getParserPosition(), operands);
  }

  private SqlNode parameter(SqlNode operand, Map<String, RelDataType> parameters) {
    if (operand instanceof SqlNodeList list) {
      return new SqlNodeList(
          list.stream().map(item -> parameter(item, parameters)).toList(), SqlParserPos.ZERO);
    } else if (operand instanceof SqlIdentifier name && name.isStar()) {
      return Trees.number(operand, 1);
    } else if (!(operand instanceof SqlCall || operand instanceof SqlIdentifier)) {
      return Trees.isNull(operand) ? SqlLiteral.createNull(SqlParserPos.ZERO) : operand;
    }
    String name = "$" + parameters.size();
    RelDataType type = of(operand);
    if (type != null) {
      parameters.put(name, type);
    }
    return Trees.name(operand, type == null ? "$unknown" : name);
  }
}
