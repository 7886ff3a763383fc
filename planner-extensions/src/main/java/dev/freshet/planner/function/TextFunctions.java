package dev.freshet.planner.function;

import static org.apache.flink.table.api.DataTypes.ARRAY;
import static org.apache.flink.table.api.DataTypes.BOOLEAN;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.STRING;

import dev.freshet.operators.expression.ViewFailure;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Functions on text, with PostgreSQL's meaning. */
final class TextFunctions {
  static final List<Scalar> ALL =
      List.of(
          new Scalar(
              "$OCTET_LENGTH",
              List.of(STRING()),
              INT(),
              v -> ((String) v[0]).getBytes(StandardCharsets.UTF_8).length),
          new Scalar(
              "$FORMAT",
              List.of(STRING(), ARRAY(STRING())),
              STRING(),
              v -> formatted((String) v[0], (String[]) v[1])),
          new Scalar(
              "$SPLIT_PART",
              List.of(STRING(), STRING(), INT()),
              STRING(),
              v -> part((String) v[0], (String) v[1], (int) v[2])),
          new Scalar(
              "$REGEXP_LIKE",
              List.of(STRING(), STRING(), STRING()),
              BOOLEAN(),
              v -> compiled((String) v[1], (String) v[2]).matcher((String) v[0]).find()),
          new Scalar(
              "$REGEXP_SUBSTRING",
              List.of(STRING(), STRING()),
              STRING(),
              v -> matched((String) v[0], (String) v[1])),
          new Scalar(
              "$REGEXP_MATCH",
              List.of(STRING(), STRING(), STRING()),
              ARRAY(STRING()),
              v -> groups(compiled((String) v[1], (String) v[2]).matcher((String) v[0]))),
          new Scalar(
              "$REGEXP_SPLIT",
              List.of(STRING(), STRING()),
              ARRAY(STRING()),
              v -> split((String) v[0], (String) v[1])),
          new Scalar(
              "$REGEXP_REPLACE",
              List.of(STRING(), STRING(), STRING(), STRING()),
              STRING(),
              v -> replaced((String) v[0], (String) v[1], (String) v[2], (String) v[3])));

  private static final int MOST_PATTERNS = 1000;
  private static final Map<List<String>, Pattern> PATTERNS = new ConcurrentHashMap<>();

  /** A POSIX class, an escape, a bracket or an anchor. */
  private static final Pattern SPECIAL = Pattern.compile("\\[:(\\w+):]|\\\\.|\\[\\^?]?|[]$]");

  private static final Pattern REFERENCE = Pattern.compile("\\\\([1-9&\\\\])");

  /** An argument's number, a sign to align left, a width and a kind. */
  private static final Pattern PLACEHOLDER =
      Pattern.compile("%(?:([1-9]\\d{0,3})\\$)?(-?)(\\d{1,4})?(.?)", Pattern.DOTALL);

  private TextFunctions() {}

  /** The values count from 1. */
  private static String formatted(String pattern, @Nullable String[] values) {
    StringBuilder result = new StringBuilder();
    Matcher place = PLACEHOLDER.matcher(pattern);
    for (int last = 0; place.find(); ) {
      String text = "%";
      if (!place.group().equals("%%")) {
        last = place.group(1) == null ? last + 1 : Integer.parseInt(place.group(1));
        boolean isPlain = place.group(4).equals("s");
        if (last >= values.length || !(isPlain || place.group(4).equals("L"))) {
          throw new ViewFailure(
              "FORMAT takes %s and %L, with a value for each. It cannot fill "
                  + place.group()
                  + ".");
        }
        text = isPlain ? Objects.toString(values[last], "") : literal(values[last]);
        int width = place.group(3) == null ? 0 : Integer.parseInt(place.group(3));
        String spaces = " ".repeat(Math.max(0, width - text.codePointCount(0, text.length())));
        text = place.group(2).isEmpty() ? spaces + text : text + spaces;
      }
      place.appendReplacement(result, Matcher.quoteReplacement(text));
    }
    return place.appendTail(result).toString();
  }

  private static String literal(@Nullable String text) {
    return text == null
        ? "NULL"
        : (text.contains("\\") ? "E'" : "'") + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  /** The parts count from 1, or from -1 at the end. */
  private static String part(String text, String separator, int place) {
    String[] parts =
        separator.isEmpty() ? new String[] {text} : text.split(Pattern.quote(separator), -1);
    int index = place < 0 ? parts.length + place : place - 1;
    return index >= 0 && index < parts.length ? parts[index] : "";
  }

  /** The first match, or its first group if the pattern has one. */
  private static @Nullable String matched(String text, String pattern) {
    Matcher matcher = compiled(pattern, "").matcher(text);
    return matcher.find() ? matcher.group(Math.min(1, matcher.groupCount())) : null;
  }

  /** Those of the first match, or that match if the pattern has no group. */
  private static String @Nullable [] groups(Matcher matcher) {
    return matcher.find()
        ? IntStream.rangeClosed(Math.min(1, matcher.groupCount()), matcher.groupCount())
            .mapToObj(matcher::group)
            .toArray(String[]::new)
        : null;
  }

  /** An empty match does not count at either end, or right after another match. */
  private static String[] split(String text, String pattern) {
    List<String> parts = new ArrayList<>();
    int start = 0;
    for (Matcher match = compiled(pattern, "").matcher(text); match.find(); ) {
      if (match.end() > start && match.start() < text.length()) {
        parts.add(text.substring(start, match.start()));
        start = match.end();
      }
    }
    parts.add(text.substring(start));
    return parts.toArray(String[]::new);
  }

  private static String replaced(String text, String pattern, String replacement, String flags) {
    Matcher matcher = compiled(pattern, flags).matcher(text);
    Function<MatchResult, String> expand =
        match ->
            Matcher.quoteReplacement(
                REFERENCE
                    .matcher(replacement)
                    .replaceAll(
                        reference ->
                            Matcher.quoteReplacement(referred(reference.group(1), match))));
    return flags.contains("g") ? matcher.replaceAll(expand) : matcher.replaceFirst(expand);
  }

  private static String referred(String reference, MatchResult match) {
    if (reference.equals("\\")) {
      return reference;
    }
    int group = reference.equals("&") ? 0 : Integer.parseInt(reference);
    return group > match.groupCount() ? "" : Objects.toString(match.group(group), "");
  }

  private static Pattern compiled(String pattern, String flags) {
    if (PATTERNS.size() > MOST_PATTERNS) {
      PATTERNS.clear();
    }
    return PATTERNS.computeIfAbsent(List.of(pattern, flags), unused -> compile(pattern, flags));
  }

  private static Pattern compile(String pattern, String flags) {
    if (!flags.matches("[gi]*")) {
      throw new ViewFailure(
          "The flags of a regular expression can be g and i, not '" + flags + "'.");
    }
    try {
      return Pattern.compile(
          inJavasSyntax(pattern),
          Pattern.DOTALL
              | Pattern.UNICODE_CHARACTER_CLASS
              | (flags.contains("i") ? Pattern.CASE_INSENSITIVE : 0));
    } catch (PatternSyntaxException e) {
      throw new ViewFailure(
          "'" + pattern + "' is no regular expression: " + e.getDescription() + ".");
    }
  }

  private static String inJavasSyntax(String pattern) {
    StringBuilder result = new StringBuilder();
    boolean inBrackets = false;
    Matcher special = SPECIAL.matcher(pattern);
    while (special.find()) {
      String token = special.group();
      String java = token;
      if (special.group(1) != null) {
        java = "\\p{Is" + special.group(1) + "}";
      } else if (token.startsWith("[")) {
        java = inBrackets ? "\\" + token : token;
        inBrackets = !(inBrackets && token.endsWith("]"));
      } else if (token.equals("]")) {
        inBrackets = false;
      } else if (!inBrackets) {
        java =
            switch (token) {
              case "$", "\\Z" -> "\\z";
              case "\\y" -> "\\b";
              case "\\m" -> "\\b(?=\\w)";
              case "\\M" -> "\\b(?<=\\w)";
              default -> token;
            };
      }
      special.appendReplacement(result, Matcher.quoteReplacement(java));
    }
    return special.appendTail(result).toString();
  }
}
