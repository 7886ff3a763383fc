package dev.freshet.jobs.script;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.planner.query.CheckedFunctions;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs each expression of {@code functions.txt} on every pair of edge values of its types, and
 * compares with DuckDB. A query and a view compile their expressions in the same way. {@code
 * -Dthorough} also runs them on Flink's operators, in batch and streaming mode.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FunctionsTest {
  private static final Pattern LINE =
      Pattern.compile("(\\w+)(?: in postgres)?: (.+?)(?: => (.+?))?( WHERE (?![^(]*\\)).+)?");

  private static final List<String> WAYS =
      List.of("", "SET enable_engine_select = false; ", "SET execution.runtime-mode = streaming; ");

  /**
   * Left out on Flink's operators. The first two trip an assertion about the result's precision,
   * and their lines with a cast run there. The others fail or are refused in one of the modes, or
   * compare with NaN.
   */
  private static final Pattern ENGINE_ONLY =
      Pattern.compile(
          "^m: (FLOOR|CEIL)\\(a\\)$| OVER |APPROX_|ARRAY_(APPEND|PREPEND|POSITION|INTERSECT|EXCEPT)|^f: CAST\\(a AS FLOAT\\) WHERE");

  private record Edges(String type, List<?> values) {}

  private static final Map<Character, Edges> EDGES =
      Map.ofEntries(
          edges('b', "BOOLEAN", List.of(true, false)),
          edges('i', "INT", List.of(0, 1, -1, 2, 7, -7, Integer.MAX_VALUE, Integer.MIN_VALUE)),
          edges('n', "INT", List.of(0, 1, -1, 2, 3, -2, 13)),
          edges(
              'l', "BIGINT", List.of(0L, -1L, 3L, (1L << 53) + 1, Long.MAX_VALUE, Long.MIN_VALUE)),
          edges(
              'f',
              "DOUBLE",
              List.of(
                  0.0,
                  -0.0,
                  0.5,
                  -0.5,
                  1.0,
                  2.5,
                  -3.5,
                  0.1,
                  1e15,
                  1e-300,
                  Double.NaN,
                  Double.POSITIVE_INFINITY,
                  Double.NEGATIVE_INFINITY)),
          edges(
              'm',
              "DECIMAL(12, 3)",
              parsed(
                  BigDecimal::new,
                  "0.000 0.005 -0.005 2.500 -2.500 1.000 999999999.999 -999999999.999")),
          edges(
              's',
              "STRING",
              List.of(
                  "", " ", "a", "A", "abcab", " a b ", "ab", "é", "日本語", "😀a", "ｚ", "%", "a_",
                  "a\\b", "a\nb")),
          edges(
              'd',
              "DATE",
              parsed(
                  LocalDate::parse,
                  "1970-01-01 1969-12-31 1500-03-05 1600-02-29 1900-03-01 2000-02-29 2021-01-03 2024-01-31 2024-12-30 0001-01-01 9998-12-31")),
          edges(
              't',
              "TIMESTAMP(6)",
              parsed(
                  LocalDateTime::parse,
                  "1970-01-01T00:00 1969-12-31T23:59:59.999999 1965-03-04T10:20:30.456789 1900-03-01T00:00 2024-01-31T12:00 2024-02-29T23:59:59.000001 2024-03-10T02:30 2024-11-03T00:30 2024-11-03T12:00")),
          edges(
              'z',
              "TIMESTAMP_LTZ(6)",
              parsed(
                  OffsetDateTime::parse,
                  "1970-01-01T00:00Z 1965-03-04T02:20:30.456789Z 2024-03-10T06:59:59Z 2024-03-10T07:00Z 2024-11-03T05:30Z 2024-11-03T06:30Z 2024-11-04T04:30Z")),
          edges(
              'p',
              "STRING",
              List.of(
                  "",
                  "0",
                  "1",
                  "007",
                  " 12 ",
                  "-1.5",
                  "2.555",
                  "1e2",
                  "99999999999999999999",
                  "true",
                  "NO",
                  "x")),
          edges(
              'w',
              "STRING",
              List.of(
                  "",
                  "x",
                  "2024-02-29",
                  "2023-02-29",
                  "2024-13-01",
                  "1969-12-31 23:59:59",
                  "2024-03-10 06:30:00",
                  "2024-02-30 10:00:00",
                  "2024-01-31 12:00:00.123456",
                  "08:00:01",
                  "25:00:00")),
          edges(
              'j',
              "STRING",
              List.of(
                  "",
                  "{",
                  "1",
                  "null",
                  "\"a\"",
                  "[1,null]",
                  "{}",
                  "{\"k\":null}",
                  "{\"k\":\"é\"}",
                  "{\"k\":1.5}",
                  "{\"k\":9007199254740993}",
                  "{\"k\":[true]}")),
          edges(
              'y',
              "BYTES",
              parsed(hex -> ByteBuffer.wrap(HexFormat.of().parseHex(hex)), " 00 0000 7f 80 ff01")),
          edges('c', "TIME", parsed(LocalTime::parse, "00:00 08:00:01 12:30 23:59:59")),
          edges(
              'a',
              "ARRAY<INT>",
              List.of(
                  List.of(), List.of(2), List.of(3, 1, 2, 1), Arrays.asList(null, 0, -1, null))));

  @AutoClose private final Lake lake = new Lake();
  private final Map<String, Table> tables = new HashMap<>();

  private static Map.Entry<Character, Edges> edges(char letter, String type, List<?> values) {
    return Map.entry(letter, new Edges(type, values));
  }

  private static List<?> parsed(Function<String, ?> parser, String values) {
    return Stream.of(values.split(" ")).map(parser).toList();
  }

  static Stream<String> lines() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/functions.txt")).stream()
        .filter(line -> !line.isBlank() && !line.startsWith("#"));
  }

  @BeforeAll
  void useAZoneWithDaylightSaving() {
    lake.sql("SET 'table.local-time-zone' = 'America/New_York'");
  }

  @AfterEach
  void goBackToTheEngine() {
    lake.sql("SET execution.runtime-mode = batch; SET enable_engine_select = true");
  }

  @ParameterizedTest
  @MethodSource("lines")
  void itAgreesWithDuckDb(String text) {
    Matcher line = LINE.matcher(text);
    assertThat(line.matches()).isTrue();
    Table table = tables.computeIfAbsent(line.group(1), this::create);
    String select = line.group(1).length() == 1 ? "SELECT a, " : "SELECT a, b, ";
    String from = " FROM of_" + line.group(1) + Objects.toString(line.group(4), "");
    boolean onFlinkToo = Boolean.getBoolean("thorough") && !ENGINE_ONLY.matcher(text).find();
    for (String way : onFlinkToo ? WAYS : WAYS.subList(0, 1)) {
      List<Row> rows =
          lake.result(
              way + "SET sql_dialect = " + dialectOf(line) + "; " + select + line.group(2) + from);
      assertThat(rows).isNotEmpty();
      Oracle.assertRows(
          List.of(table), rows, select + Objects.toString(line.group(3), line.group(2)) + from);
    }
  }

  @Test
  void aViewMayUseJustWhatIsCompared() throws IOException {
    Set<String> compared = new TreeSet<>();
    lines()
        .map(LINE::matcher)
        .filter(Matcher::matches)
        .forEach(
            line -> {
              tables.computeIfAbsent(line.group(1), this::create);
              lake.sql("SET sql_dialect = " + dialectOf(line));
              compared.addAll(
                  CheckedFunctions.usedBy(
                      lake.tree("SELECT " + line.group(2) + " FROM of_" + line.group(1))));
            });
    assertThat(CheckedFunctions.ALL).containsExactlyInAnyOrderElementsOf(compared);
  }

  private static String dialectOf(Matcher line) {
    return line.group().startsWith(line.group(1) + " in postgres") ? "postgres" : "flink";
  }

  /** A table with a column for each letter, and a row for each combination of values and null. */
  private Table create(String letters) {
    List<String> columns = new ArrayList<>();
    List<List<Object>> rows = List.of(List.of());
    for (int i = 0; i < letters.length(); i++) {
      Edges edges = EDGES.get(letters.charAt(i));
      columns.add((char) ('a' + i) + " " + edges.type());
      rows =
          rows.stream()
              .flatMap(
                  start ->
                      Stream.concat(edges.values().stream(), Stream.of((Object) null))
                          .map(
                              value ->
                                  Stream.<Object>concat(start.stream(), Stream.of(value)).toList()))
              .toList();
    }
    return lake.create("of_" + letters, "(" + String.join(", ", columns) + ")")
        .appendAll(rows)
        .table();
  }
}
