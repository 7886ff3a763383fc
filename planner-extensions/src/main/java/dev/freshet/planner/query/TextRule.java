package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import dev.freshet.planner.function.FunctionModule;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlTrimFunction;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.SqlLikeUtils;
import org.apache.flink.table.runtime.functions.SqlFunctionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Keeps text functions right. Flink's count bytes or halves of a character in some places, take no
 * line break for the {@code _} of a {@code LIKE}, and find an empty text between any two
 * characters.
 */
final class TextRule extends RexShuttle {
  private static final Map<String, SqlTrimFunction.Flag> TRIMS =
      Map.of(
          "LTRIM",
          SqlTrimFunction.Flag.LEADING,
          "RTRIM",
          SqlTrimFunction.Flag.TRAILING,
          "BTRIM",
          SqlTrimFunction.Flag.BOTH);

  private static final Pattern DOT_OR_SET = Pattern.compile("\\.|\\[.*?]");

  private final RelOptCluster cluster;

  TextRule(RelOptCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public RexNode visitCall(RexCall original) {
    RexCall call = (RexCall) super.visitCall(original);
    List<RexNode> operands = call.getOperands();
    if (call.isA(SqlKind.TRIM)) {
      SqlTrimFunction.Flag ends =
          requireNonNull(((RexLiteral) operands.get(0)).getValueAs(SqlTrimFunction.Flag.class));
      return trim(call, ends, operands.get(2), operands.get(1));
    } else if (FunctionModule.isUsers(call)
        || operands.isEmpty()
        || !SqlTypeUtil.isCharacter(operands.get(0).getType())) {
      return call;
    }
    String name = call.getOperator().getName();
    if (operands.size() == 2 && TRIMS.containsKey(name)) {
      return trim(call, TRIMS.get(name), operands.get(0), operands.get(1));
    }
    OwnFunction.Body body =
        switch (name) {
          case "LIKE" ->
              isConstant(operands.get(1), text -> !text.contains("_")) ? null : new Like(false);
          case "SIMILAR TO" ->
              isConstant(operands.get(1), text -> !text.matches("(?s).*[_%.].*"))
                  ? null
                  : new Like(true);
          case "REGEXP_INSTR" -> TextRule::placeOfMatch;
          case "JSON_QUOTE" -> TextRule::jsonQuote;
          case "REPLACE" ->
              isConstant(operands.get(1), text -> !text.isEmpty()) ? null : TextRule::replace;
          case "SPLIT" ->
              isConstant(operands.get(1), text -> !text.isEmpty()) ? null : TextRule::split;
          case "ASCII" -> values -> values[0].toString().codePoints().findFirst().orElse(0);
          case "LPAD" -> values -> pad(values, true);
          case "RPAD" -> values -> pad(values, false);
          case "OVERLAY" -> TextRule::overlay;
          default -> null;
        };
    return body == null ? call : OwnFunction.call(cluster, name, body, call.getType(), operands);
  }

  /** Flink fails on no characters, and takes any that start with a space for that space alone. */
  private RexNode trim(RexCall call, SqlTrimFunction.Flag ends, RexNode text, RexNode characters) {
    if (isConstant(characters, set -> set.equals(" ") || !(set.isEmpty() || set.startsWith(" ")))) {
      return call;
    }
    return OwnFunction.call(
        cluster,
        "TRIM_" + ends,
        values -> {
          int[] all = characters(values[0]);
          String set = values[1].toString();
          int from = 0;
          int to = all.length;
          while (ends.getLeft() > 0 && from < to && set.indexOf(all[from]) >= 0) {
            from++;
          }
          while (ends.getRight() > 0 && from < to && set.indexOf(all[to - 1]) >= 0) {
            to--;
          }
          return text(Arrays.stream(all, from, to));
        },
        call.getType(),
        List.of(text, characters));
  }

  private static boolean isConstant(RexNode text, Predicate<String> test) {
    return text instanceof RexLiteral literal
        && (literal.isNull() || test.test(requireNonNull(literal.getValueAs(String.class))));
  }

  private static final class Like implements OwnFunction.Body {
    private record Compiled(List<String> source, Pattern pattern) {}

    private final boolean isSimilarTo;
    private transient @Nullable Compiled last;

    Like(boolean isSimilarTo) {
      this.isSimilarTo = isSimilarTo;
    }

    @Override
    public Object apply(Object[] values) {
      List<String> source = Stream.of(values).skip(1).map(Object::toString).toList();
      Compiled compiled = last;
      if (compiled == null || !compiled.source().equals(source)) {
        String escape = source.size() > 1 ? source.get(1) : null;
        String regex =
            isSimilarTo
                ? SqlLikeUtils.sqlToRegexSimilar(withPlainDots(source.get(0)), escape)
                : SqlLikeUtils.sqlToRegexLike(source.get(0), escape);
        compiled = new Compiled(source, Pattern.compile(regex, Pattern.DOTALL));
        last = compiled;
      }
      return compiled.pattern().matcher(values[0].toString()).matches();
    }
  }

  /** A dot is no wildcard in SQL. */
  private static String withPlainDots(String pattern) {
    return DOT_OR_SET
        .matcher(pattern)
        .replaceAll(match -> match.group().equals(".") ? "[.]" : "$0");
  }

  /** As in Flink, a bad pattern gives null. */
  private static @Nullable Object placeOfMatch(Object[] values) {
    Matcher match =
        SqlFunctionUtils.getRegexpMatcher((StringData) values[0], (StringData) values[1]);
    if (match == null) {
      return null;
    }
    return match.find() ? values[0].toString().codePointCount(0, match.start()) + 1 : 0;
  }

  private static Object jsonQuote(Object[] values) {
    StringBuilder quoted = new StringBuilder("\"");
    for (char unit : values[0].toString().toCharArray()) {
      int named = "\"\\/\b\f\n\r\t".indexOf(unit);
      if (named >= 0) {
        quoted.append('\\').append("\"\\/bfnrt".charAt(named));
      } else {
        quoted.append(unit < ' ' || unit > 127 ? "\\u%04x".formatted((int) unit) : unit);
      }
    }
    return StringData.fromString(quoted.append('"').toString());
  }

  private static Object split(Object[] values) {
    String text = values[0].toString();
    String separator = values[1].toString();
    Stream<String> parts =
        separator.isEmpty() || text.isEmpty()
            ? text.codePoints().mapToObj(Character::toString)
            : Stream.of(text.split(Pattern.quote(separator), -1));
    return new GenericArrayData(parts.map(StringData::fromString).toArray());
  }

  private static Object replace(Object[] values) {
    String sought = values[1].toString();
    return sought.isEmpty()
        ? values[0]
        : StringData.fromString(values[0].toString().replace(sought, values[2].toString()));
  }

  /** As in Flink, a negative length or an empty padding gives null. */
  private static @Nullable Object pad(Object[] values, boolean onTheLeft) {
    int[] text = characters(values[0]);
    int length = ((Number) values[1]).intValue();
    int[] padding = characters(values[2]);
    if (length < 0 || padding.length == 0) {
      return null;
    }
    IntStream kept = IntStream.of(text).limit(length);
    IntStream added =
        IntStream.range(0, length - text.length).map(i -> padding[i % padding.length]);
    return text(onTheLeft ? IntStream.concat(added, kept) : IntStream.concat(kept, added));
  }

  private static Object overlay(Object[] values) {
    int[] text = characters(values[0]);
    int[] placed = characters(values[1]);
    long before = ((Number) values[2]).longValue() - 1;
    long length = values.length > 3 ? ((Number) values[3]).longValue() : placed.length;
    return before < 0
        ? values[0]
        : text(
            Stream.of(
                    IntStream.of(text).limit(before),
                    IntStream.of(placed),
                    IntStream.of(text).skip(Math.max(0, before + length)))
                .flatMapToInt(part -> part));
  }

  private static int[] characters(Object text) {
    return text.toString().codePoints().toArray();
  }

  private static StringData text(IntStream characters) {
    int[] all = characters.toArray();
    return StringData.fromString(new String(all, 0, all.length));
  }
}
