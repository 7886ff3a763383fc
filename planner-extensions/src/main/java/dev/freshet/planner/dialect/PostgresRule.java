package dev.freshet.planner.dialect;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.jspecify.annotations.Nullable;

/** Gives PostgreSQL's meaning to the scalar functions and casts that Flink has with another. */
final class PostgresRule {
  private final Typing types;
  private final SqlCall call;
  private final List<SqlNode> operands;

  PostgresRule(Typing types, SqlCall call) {
    this.types = types;
    this.call = call;
    this.operands = call.getOperandList();
  }

  /** Empty for a call that needs nothing, or that was changed in place. */
  Optional<SqlNode> apply() {
    String name = Trees.nameOf(call);
    return Optional.ofNullable(
        switch (name + "/" + operands.size()) {
          case "LIKE/2", "NOT LIKE/2", "ILIKE/2", "NOT ILIKE/2" -> like(name);
          case "^/2" -> fill("POWER($1, $2)");
          case "LOG/1" -> fill("LOG10($1)");
          case "ROUND/1" ->
              types.is(operands.get(0), SqlTypeUtil::isApproximateNumeric)
                  ? fill("$RINT(CAST($1 AS DOUBLE))")
                  : null;
          case "REGEXP_REPLACE/3" -> fill("$REGEXP_REPLACE($1, $2, $3, '')");
          case "LEFT/2", "RIGHT/2" ->
              isPositive(1)
                  ? null
                  : fill(name + "($1, CASE WHEN $2 < 0 THEN CHAR_LENGTH($1) + $2 ELSE $2 END)");
          case "SUBSTRING/2", "SUBSTRING/3", "SUBSTR/2", "SUBSTR/3" -> substring();
          case "ARRAY_POSITION/2" -> fill("NULLIF(ARRAY_POSITION($1, $2), 0)");
          case "ARRAY_APPEND/2" -> fill("COALESCE(ARRAY_APPEND($1, $2), ARRAY[$2])");
          case "ARRAY_PREPEND/2" -> isArray(1) && !isArray(0) ? joined() : null;
          case "ARRAY_CAT/2", "||/2" -> joined();
          case "CAST/2" -> cast();
          case "ITEM/2" ->
              ScalarRule.slice(
                  call,
                  "ARRAY_SLICE($1, GREATEST($2, CASE WHEN $3 < 1 THEN 2 ELSE 1 END), GREATEST($3, 1))");
          default ->
              switch (name) {
                case "CONCAT" -> concatenated(List.of(Trees.text(call, "")));
                case "CONCAT_WS" -> concatenated(List.of());
                case "FORMAT" -> operands.isEmpty() ? null : formatted();
                case "GREATEST", "LEAST" -> operands.size() > 1 ? extreme(name) : null;
                default -> null;
              };
        });
  }

  private SqlNode fill(String template) {
    return Trees.sql(call, template, operands.toArray(SqlNode[]::new));
  }

  private boolean isPositive(int operand) {
    return Trees.integerOf(operands.get(operand)).filter(number -> number > 0).isPresent();
  }

  private boolean isArray(int operand) {
    return types.is(operands.get(operand), SqlTypeUtil::isArray);
  }

  /** A backslash is the escape character of a pattern that names none. */
  private @Nullable SqlNode like(String name) {
    String both = name.endsWith("ILIKE") ? "LOWER($1) %s LOWER($2)" : "$1 %s $2";
    return Trees.textOf(operands.get(1)).map(pattern -> pattern.contains("\\")).orElse(true)
        ? fill(both.formatted(name.replace("ILIKE", "LIKE")) + " ESCAPE '\\'")
        : null;
  }

  /** A start before the first character counts against the length, and not from the end. */
  private @Nullable SqlNode substring() {
    if (operands.size() == 2 && types.is(operands.get(1), SqlTypeUtil::isCharacter)) {
      return fill("$REGEXP_SUBSTRING($1, $2)");
    } else if (isPositive(1)) {
      return null;
    }
    return fill(
        operands.size() == 2
            ? "SUBSTRING($1 FROM GREATEST($2, 1))"
            : "SUBSTRING($1 FROM GREATEST($2, 1) FOR GREATEST($3 + LEAST($2, 1) - 1, 0))");
  }

  /** A null array counts as an empty one. */
  private @Nullable SqlNode joined() {
    if (isArray(0)) {
      return fill(
          isArray(1)
              ? "COALESCE(ARRAY_CONCAT($1, $2), $1, $2)"
              : "COALESCE(ARRAY_APPEND($1, $2), ARRAY[$2])");
    } else if (isArray(1)) {
      return fill("COALESCE(ARRAY_PREPEND($2, $1), ARRAY[$1])");
    }
    Trees.replaceChildren(call, this::printed);
    return null;
  }

  /** Nulls are passed over, and a truth value is one letter. */
  private SqlNode concatenated(List<SqlNode> first) {
    List<SqlNode> texts = new ArrayList<>(first);
    operands.forEach(value -> texts.add(inText(value)));
    return Trees.function(call, "CONCAT_WS", texts);
  }

  private SqlNode inText(SqlNode value) {
    return types.is(value, SqlTypeName.BOOLEAN)
        ? Trees.sql(value, "LEFT($1, 1)", printed(value))
        : printed(value);
  }

  /** The pattern is also the array's first value, so that no array is empty. */
  private SqlNode formatted() {
    return Trees.sql(
        call,
        "$FORMAT(CAST($1 AS STRING), $2)",
        operands.get(0),
        SqlStdOperatorTable.ARRAY_VALUE_CONSTRUCTOR.createCall(
            call.getParserPosition(),
            operands.stream()
                .map(value -> Trees.sql(value, "CAST($1 AS STRING)", inText(value)))
                .toList()));
  }

  /** Each null gives way to another argument. */
  private SqlNode extreme(String name) {
    SqlNode any = new Coercion(types).apply(Trees.function(call, "COALESCE", operands));
    return Trees.function(
        call,
        name,
        ((SqlCall) any)
            .getOperandList().stream()
                .map(value -> Trees.sql(call, "COALESCE($1, $2)", value, any))
                .toList());
  }

  /** A fraction is rounded to an integer, and a float's half to the even one. */
  private @Nullable SqlNode cast() {
    SqlNode value = operands.get(0);
    if (types.is(call, SqlTypeUtil::isCharacter)) {
      call.setOperand(0, printed(value));
    } else if (types.is(call, SqlTypeUtil::isIntType) && types.is(value, SqlTypeUtil::isDecimal)) {
      call.setOperand(0, Trees.sql(value, "ROUND($1, 0)", value));
    } else if (types.is(call, SqlTypeUtil::isIntType)
        && types.is(value, SqlTypeUtil::isApproximateNumeric)) {
      call.setOperand(0, Trees.sql(value, "$RINT(CAST($1 AS DOUBLE))", value));
    }
    return null;
  }

  /** The value's text where Flink would write another, and otherwise the value. */
  private SqlNode printed(SqlNode value) {
    RelDataType type = types.of(value);
    String template =
        switch (type == null ? SqlTypeName.NULL : type.getSqlTypeName()) {
          case BOOLEAN -> "LOWER(CAST($1 AS STRING))";
          case FLOAT, REAL -> "$FLOAT_TEXT(CAST($1 AS STRING), 6)";
          case DOUBLE -> "$FLOAT_TEXT(CAST($1 AS STRING), 15)";
          case TIMESTAMP -> "$TIME_TEXT($1)";
          case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> "$ZONED_TEXT(CAST($1 AS TIMESTAMP(6)), $1)";
          default -> null;
        };
    return template == null ? value : Trees.sql(value, template, value);
  }
}
