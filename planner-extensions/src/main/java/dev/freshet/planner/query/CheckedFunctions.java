package dev.freshet.planner.query;

import dev.freshet.planner.function.FunctionModule;
import dev.freshet.planner.statement.StatementException;
import java.util.Locale;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.TableFunctionScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.annotation.Internal;

/**
 * The functions and casts that a view may use: those that tests compare with DuckDB, and that are
 * right once {@link Corrections} has run. So one that a later Flink brings is refused until it has
 * a test.
 */
@Internal
public final class CheckedFunctions {
  public static final Set<String> ALL =
      Stream.of(
              """
              *, +, -, /, /INT, <, <=, <>, =, >, >=, ABS, ACOS, AND, ARRAY, ARRAY_AGG
              ARRAY_APPEND, ARRAY_CONCAT, ARRAY_CONTAINS, ARRAY_DISTINCT, ARRAY_EXCEPT
              ARRAY_INTERSECT, ARRAY_JOIN, ARRAY_MAX, ARRAY_MIN, ARRAY_POSITION, ARRAY_PREPEND
              ARRAY_REMOVE, ARRAY_REVERSE, ARRAY_SLICE, ARRAY_SORT, ARRAY_UNION, ASCII, ASIN
              ATAN, ATAN2, BIN, BTRIM, CARDINALITY, CASE, CEIL, CHAR_LENGTH, CHR, COALESCE
              COLLECT, CONCAT, CONCAT_WS, CONVERT_TZ, COS, COSH, COT, CUME_DIST, DATE_FORMAT
              DECODE, DEGREES, DENSE_RANK, E, ELEMENT, ELT, ENCODE, ENDSWITH, EXP, EXTRACT
              FIRST_VALUE, FLOOR, FROM_BASE64, FROM_UNIXTIME, GREATEST, GROUPING, GROUPING_ID
              HASH_CODE, HEX, IF, IFNULL, INITCAP, INSTR, IS FALSE, IS JSON ARRAY, IS JSON OBJECT
              IS JSON SCALAR, IS JSON VALUE, IS NOT DISTINCT FROM, IS NOT FALSE
              IS NOT JSON ARRAY, IS NOT JSON OBJECT, IS NOT JSON SCALAR, IS NOT JSON VALUE
              IS NOT NULL, IS NOT TRUE, IS NULL, IS TRUE, IS_ALPHA, IS_DECIMAL, IS_DIGIT, ITEM
              JSON, JSON_ARRAY, JSON_ARRAYAGG_ABSENT_ON_NULL, JSON_ARRAYAGG_NULL_ON_NULL
              JSON_EXISTS, JSON_OBJECT, JSON_OBJECTAGG_ABSENT_ON_NULL
              JSON_OBJECTAGG_NULL_ON_NULL, JSON_QUERY, JSON_QUOTE, JSON_STRING, JSON_UNQUOTE
              JSON_VALUE, LAG, LAST_VALUE, LEAD, LEAST, LEFT, LIKE, LISTAGG, LN, LOCATE, LOG
              LOG10, LOG2, LOWER, LPAD, LTRIM, MAP, MAP_ENTRIES, MAP_FROM_ARRAYS, MAP_KEYS
              MAP_UNION, MAP_VALUES, MD5, MOD, NOT, NTILE, OR, OVERLAY, PARSE_JSON, PARSE_URL
              PERCENTILE, PERCENT_RANK, PI, POSITION, POWER, PRINTF, RADIANS, RANK, REGEXP
              REGEXP_COUNT, REGEXP_EXTRACT, REGEXP_EXTRACT_ALL, REGEXP_INSTR, REGEXP_REPLACE
              REGEXP_SUBSTR, REINTERPRET, REPEAT, REPLACE, REVERSE, RIGHT, ROUND, ROW, ROW_NUMBER
              RPAD, RTRIM, SEARCH, SHA1, SHA2, SHA224, SHA256, SHA384, SHA512, SIGN, SIMILAR TO
              SIN, SINH, SPLIT, SPLIT_INDEX, STARTSWITH, STR_TO_MAP, SUBSTR, SUBSTRING, TAN, TANH
              TO_BASE64, TO_DATE, TO_TIMESTAMP, TO_TIMESTAMP_LTZ, TRANSLATE3, TRIM, TRUNCATE
              TRY_PARSE_JSON, TYPEOF, UNHEX, UNIX_TIMESTAMP, UPPER, URL_DECODE, URL_ENCODE, ||
              $CBRT, $EPOCH, $FROM_EPOCH, $FROM_ZONE, $GCD, $JSON_ELEMENT, $JSON_FIELD, $LCM
              $MAKE_DATE, $OCTET_LENGTH, $PARSE_TIME, $REGEXP_LIKE, $REGEXP_REPLACE, $RINT
              $REGEXP_SUBSTRING, $SERIES, $SORT_KEY, $SPLIT_PART, $TIME_SERIES, $TO_CHAR, $TO_ZONE
              $FLOAT_TEXT, $MAKE_TIMESTAMP, $REGEXP_MATCH, $REGEXP_SPLIT, $TIME_BIN, $TIME_TEXT
              $WIDTH_BUCKET, $ZONED_TEXT, $AGE, $BITS, $FORMAT, $NUMBER_TO_CHAR
              CAST of ARRAY to STRING, CAST of BOOLEAN to NUMBER, CAST of BOOLEAN to STRING
              CAST of BYTES to STRING, CAST of DATE to STRING, CAST of DATE to TIMESTAMP
              CAST of DATE to TIMESTAMP_LTZ, CAST of INTERVAL to STRING, CAST of MAP to STRING
              CAST of MULTISET to STRING, CAST of NUMBER to BOOLEAN, CAST of NUMBER to INTERVAL
              CAST of NUMBER to STRING, CAST of ROW to STRING, CAST of STRING to BOOLEAN
              CAST of STRING to BYTES, CAST of STRING to DATE, CAST of STRING to NUMBER
              CAST of STRING to TIME, CAST of STRING to TIMESTAMP
              CAST of STRING to TIMESTAMP_LTZ, CAST of TIME to STRING, CAST of TIME to TIMESTAMP
              CAST of TIME to TIMESTAMP_LTZ, CAST of TIMESTAMP to DATE
              CAST of TIMESTAMP to STRING, CAST of TIMESTAMP to TIME
              CAST of TIMESTAMP to TIMESTAMP_LTZ, CAST of TIMESTAMP_LTZ to DATE
              CAST of TIMESTAMP_LTZ to STRING, CAST of TIMESTAMP_LTZ to TIME
              CAST of TIMESTAMP_LTZ to TIMESTAMP
              """
                  .split("[,\n]"))
          .map(String::strip)
          .collect(Collectors.toUnmodifiableSet());

  private CheckedFunctions() {}

  /** The tree must be as it was written. */
  public static void require(RelNode tree) {
    usedBy(tree).stream()
        .filter(used -> !ALL.contains(used))
        .findFirst()
        .ifPresent(
            used -> {
              throw new StatementException(
                  used
                      + " is not among the functions that are known to be right."
                      + " Apply it when you read the view, or register a function of your own.");
            });
  }

  /** Neither a user's functions nor the registry's are among them. */
  public static SortedSet<String> usedBy(RelNode tree) {
    SortedSet<String> used = new TreeSet<>();
    RexShuttle calls =
        new RexShuttle() {
          @Override
          public RexNode visitCall(RexCall call) {
            if (Casts.isCast(call)) {
              String from = kindOf(call.getOperands().get(0).getType());
              String to = kindOf(call.getType());
              // The other type is a class of a user's.
              if (!Set.of("NULL", "OTHER").contains(from) && !from.equals(to)) {
                used.add("CAST of " + from + " to " + to);
              }
            } else if (!FunctionModule.isUsers(call)) {
              used.add(nameOf(call.getOperator()));
            }
            return super.visitCall(call);
          }

          @Override
          public RexNode visitOver(RexOver call) {
            addAggregate(call.getAggOperator(), used);
            return super.visitOver(call);
          }
        };
    Corrections.everywhere(
        tree,
        node -> {
          if (node instanceof Aggregate aggregate) {
            aggregate.getAggCallList().forEach(call -> addAggregate(call.getAggregation(), used));
          }
          if (!(node instanceof TableFunctionScan)) {
            node.accept(calls);
          }
          return node;
        });
    return used;
  }

  private static void addAggregate(SqlOperator function, Set<String> used) {
    if (!FunctionModule.isUsers(function) && FunctionModule.functionOf(function).isEmpty()) {
      used.add(nameOf(function));
    }
  }

  private static String nameOf(SqlOperator function) {
    return function.getName().toUpperCase(Locale.ROOT);
  }

  private static String kindOf(RelDataType type) {
    if (SqlTypeUtil.isNumeric(type)) {
      return "NUMBER";
    } else if (SqlTypeUtil.isInterval(type)) {
      return "INTERVAL";
    }
    return switch (type.getSqlTypeName()) {
      case CHAR, VARCHAR -> "STRING";
      case BINARY, VARBINARY -> "BYTES";
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> "TIMESTAMP_LTZ";
      case STRUCTURED -> "ROW";
      default -> type.getSqlTypeName().name();
    };
  }
}
