package dev.freshet.planner.dialect;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.fun.SqlQuantifyOperator;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.jspecify.annotations.Nullable;

/** Spells the scalar functions and operators of other systems in Flink's, or in Freshet's own. */
final class ScalarRule {
  /** By the name and the number of arguments. Flink has no function of both. */
  private static final Map<String, String> TEMPLATES =
      table(
          """
          NVL/2                COALESCE($1, $2)
          NVL2/3               CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END
          IFF/3                CASE WHEN $1 THEN $2 ELSE $3 END
          ZEROIFNULL/1         COALESCE($1, 0)
          NULLIFZERO/1         NULLIF($1, 0)
          LENGTH/1             CHAR_LENGTH($1)
          LEN/1                CHAR_LENGTH($1)
          OCTET_LENGTH/1       $OCTET_LENGTH($1)
          BIT_LENGTH/1         $OCTET_LENGTH($1) * 8
          STRPOS/2             POSITION($2 IN $1)
          STARTS_WITH/2        STARTSWITH($1, $2)
          ENDS_WITH/2          ENDSWITH($1, $2)
          SPLIT_PART/3         $SPLIT_PART($1, $2, CAST($3 AS INT))
          STRING_TO_ARRAY/2    CASE WHEN $2 = '' AND $1 <> '' THEN ARRAY[$1] ELSE SPLIT($1, $2) END
          LPAD/2               LPAD($1, $2, ' ')
          RPAD/2               RPAD($1, $2, ' ')
          TO_HEX/1             LOWER(HEX($1))
          ILIKE/2              LOWER($1) LIKE LOWER($2)
          NOT ILIKE/2          LOWER($1) NOT LIKE LOWER($2)
          ILIKE/3              LOWER($1) LIKE LOWER($2) ESCAPE $3
          NOT ILIKE/3          LOWER($1) NOT LIKE LOWER($2) ESCAPE $3
          ~/2                  $REGEXP_LIKE($1, $2, '')
          ~*/2                 $REGEXP_LIKE($1, $2, 'i')
          !~/2                 NOT $REGEXP_LIKE($1, $2, '')
          !~*/2                NOT $REGEXP_LIKE($1, $2, 'i')
          REGEXP_LIKE/2        $REGEXP_LIKE($1, $2, '')
          REGEXP_LIKE/3        $REGEXP_LIKE($1, $2, $3)
          REGEXP_REPLACE/4     $REGEXP_REPLACE($1, $2, $3, $4)
          REGEXP_MATCH/2       $REGEXP_MATCH($1, $2, '')
          REGEXP_MATCH/3       $REGEXP_MATCH($1, $2, $3)
          REGEXP_SPLIT_TO_ARRAY/2  $REGEXP_SPLIT($1, $2)
          WIDTH_BUCKET/4       $WIDTH_BUCKET(CAST($1 AS STRING), CAST($2 AS STRING), CAST($3 AS STRING), CAST($4 AS INT))
          POW/2                POWER($1, $2)
          CBRT/1               $CBRT(CAST($1 AS DOUBLE))
          TRUNC/1              TRUNCATE($1, 0)
          TRUNC/2              TRUNCATE($1, $2)
          DIV/2                CAST(($1 - MOD($1, $2)) / $2 AS BIGINT)
          GCD/2                $GCD($1 + CAST(0 AS BIGINT), $2 + CAST(0 AS BIGINT))
          LCM/2                $LCM($1 + CAST(0 AS BIGINT), $2 + CAST(0 AS BIGINT))
          RANDOM/0             RAND()
          DAY/1                EXTRACT(DAY FROM $1)
          DATE/1               CAST($1 AS DATE)
          LAST_DAY/1           FLOOR(CAST($1 AS DATE) TO MONTH) + INTERVAL '1' MONTH - INTERVAL '1' DAY
          MAKE_DATE/3          $MAKE_DATE(CAST($1 AS INT), CAST($2 AS INT), CAST($3 AS INT))
          MAKE_TIMESTAMP/6     $MAKE_TIMESTAMP(CAST($1 AS INT), CAST($2 AS INT), CAST($3 AS INT), CAST($4 AS INT), CAST($5 AS INT), CAST($6 AS DECIMAL(8, 6)))
          GETDATE/0            CURRENT_TIMESTAMP
          ARRAY_LENGTH/1       CARDINALITY($1)
          ARRAY_SIZE/1         CARDINALITY($1)
          ARRAY_LENGTH/2       CASE WHEN $2 = 1 THEN NULLIF(CARDINALITY($1), 0) END
          ARRAY_CAT/2          ARRAY_CONCAT($1, $2)
          ARRAY_TO_STRING/2    ARRAY_JOIN(CAST($1 AS ARRAY<STRING>), $2)
          ARRAY_TO_STRING/3    ARRAY_JOIN(CAST($1 AS ARRAY<STRING>), $2, $3)
          """);

  private static final Set<String> COUNT_CHARACTERS =
      Set.of("SUBSTRING", "SUBSTR", "LEFT", "RIGHT", "LPAD", "RPAD", "REPEAT");

  private final Typing types;
  private final SqlCall call;
  private final List<SqlNode> operands;

  ScalarRule(Typing types, SqlCall call) {
    this.types = types;
    this.call = call;
    this.operands = call.getOperandList();
  }

  private static Map<String, String> table(String text) {
    return text.lines()
        .map(line -> line.split(" {2,}", 2))
        .collect(Collectors.toUnmodifiableMap(cells -> cells[0], cells -> cells[1]));
  }

  static List<String> names() {
    return TEMPLATES.keySet().stream().map(key -> key.substring(0, key.indexOf('/'))).toList();
  }

  /**
   * Flink accepts a {@code BIGINT} as a place or a length in a text, and then cannot compile it.
   */
  void narrowCounts() {
    if (COUNT_CHARACTERS.contains(Trees.nameOf(call))) {
      Trees.replaceChildren(
          call,
          count ->
              types.is(count, SqlTypeName.BIGINT)
                  ? Trees.sql(
                      count, "CAST(GREATEST(LEAST($1, 1000000000), -1000000000) AS INT)", count)
                  : count);
    }
  }

  /** Empty for a call that needs nothing. */
  Optional<SqlNode> apply() {
    String name = Trees.nameOf(call);
    String template = TEMPLATES.get(name + "/" + operands.size());
    if (template != null) {
      return Optional.of(fill(template));
    } else if (call.getOperator() instanceof SqlQuantifyOperator quantified) {
      return Optional.ofNullable(inArray(quantified));
    }
    return Optional.ofNullable(
        switch (name) {
          case "->", "->>" ->
              fill(
                  (types.is(operands.get(1), SqlTypeUtil::isIntType)
                          ? "$JSON_ELEMENT($1, CAST($2 AS INT), "
                          : "$JSON_FIELD($1, $2, ")
                      + name.equals("->>")
                      + ")");
          case "||" ->
              types.is(operands.get(0), SqlTypeUtil::isArray)
                      && types.is(operands.get(1), SqlTypeUtil::isArray)
                  ? fill("ARRAY_CONCAT($1, $2)")
                  : null;
          case "&", "BITAND" -> bits("AND");
          case "|", "BITOR" -> bits("OR");
          case "#", "BITXOR" -> bits("XOR");
          case "<<" -> bits("LEFT");
          case ">>" -> bits("RIGHT");
          case "~" -> {
            requireIntegers(1);
            yield fill("-1 - $1");
          }
          case "ITEM" -> slice(call, "ARRAY_SLICE($1, $2, $3)");
          case "CURRENT_DATE", "CURRENT_TIMESTAMP" -> operands.isEmpty() ? fill(name) : null;
          default -> null;
        });
  }

  private SqlNode fill(String template) {
    return Trees.sql(call, template, operands.toArray(SqlNode[]::new));
  }

  private void requireIntegers(int count) {
    if (operands.size() != count
        || !operands.stream().allMatch(value -> types.is(value, SqlTypeUtil::isIntType))) {
      throw Trees.refusal(
          call, Trees.nameOf(call), count == 1 ? "takes an integer." : "takes two integers.");
    }
  }

  /** A shift has the width of its left side, and the others that of the wider. */
  private SqlNode bits(String operation) {
    requireIntegers(2);
    boolean shifts = operation.equals("LEFT") || operation.equals("RIGHT");
    boolean isWide =
        operands.stream()
            .limit(shifts ? 1 : 2)
            .anyMatch(value -> types.is(value, SqlTypeName.BIGINT));
    String right =
        shifts && !isWide
            ? "$BITS('AND', CAST($2 AS BIGINT), CAST(31 AS BIGINT))"
            : "CAST($2 AS BIGINT)";
    String wide = "$BITS('" + operation + "', CAST($1 AS BIGINT), " + right + ")";
    return fill(isWide ? wide : "CAST(" + wide + " AS INT)");
  }

  /** The template with the three parts of {@code array[first:last]}. Null for a plain index. */
  static @Nullable SqlNode slice(SqlCall item, String template) {
    SqlNode range = item.operand(1);
    return Trees.isForm(range, ":")
        ? Trees.sql(
            item,
            template,
            item.operand(0),
            Trees.sql(range, "CAST($1 AS INT)", Trees.operand(range, 0)),
            Trees.sql(range, "CAST($1 AS INT)", Trees.operand(range, 1)))
        : null;
  }

  /** {@code x = ANY (array)} and {@code x <> ALL (array)}, which are null where {@code IN} is. */
  private @Nullable SqlNode inArray(SqlQuantifyOperator operator) {
    if (!(operands.get(1) instanceof SqlNodeList list)
        || list.size() != 1
        || !types.is(list.get(0), SqlTypeUtil::isArray)
        || types.is(operands.get(0), SqlTypeUtil::isArray)) {
      return null;
    }
    boolean isAny = operator.kind == SqlKind.SOME;
    if (operator.comparisonKind != (isAny ? SqlKind.EQUALS : SqlKind.NOT_EQUALS)) {
      throw Trees.refusal(
          call, "A comparison with an array", "must be = ANY or <> ALL. Use UNNEST in a subquery.");
    }
    SqlNode none = Trees.sql(call, "NULLIF($1, $1)", operands.get(0));
    SqlNode found =
        Trees.sql(
            call,
            "CASE WHEN CARDINALITY($2) = 0 THEN FALSE WHEN $1 IS NULL THEN NULL WHEN ARRAY_CONTAINS($2, $1) THEN TRUE"
                + " WHEN NOT ARRAY_CONTAINS($2, $3) THEN FALSE END",
            operands.get(0),
            list.get(0),
            none);
    return isAny ? found : Trees.sql(call, "NOT $1", found);
  }
}
