package dev.freshet.jobs.select;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Filters and joins on a table whose formats, statistics, schema and partitioning change between
 * its commits. DuckDB gets all the rows, so its answer is that with no pruning. {@code -Dseeds=N}
 * runs more.
 */
class PruningTest {
  private static final List<String> COLUMNS = List.of("n", "price", "word", "due", "ts");
  private static final List<String> WORDS =
      List.of("", "a", "ab", "abc", "abd", "abÿÿ", "é", "日本", "日本語", "😀", "😀😀z");
  private static final List<Term> FIELDS =
      List.of(
          Expressions.ref("n"),
          Expressions.bucket("n", 3),
          Expressions.truncate("n", 4),
          Expressions.truncate("price", 150),
          Expressions.ref("word"),
          Expressions.truncate("word", 1),
          Expressions.month("due"),
          Expressions.day("ts"));

  @AutoClose private final Lake lake = new Lake();
  private Random random;
  private boolean isWidened;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 4));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void pruningChangesNoResult(int seed) {
    random = new Random(seed * 0x9E3779B97F4A7C15L);
    String columns = "(n INT, price DECIMAL(9, 2), word STRING, due DATE, ts TIMESTAMP(6))";
    TableWriter u = lake.create("u", columns).appendAll(rows(3));
    TableWriter t = lake.create("t", columns);
    for (int commit = 0; commit < 6; commit++) {
      evolve(t.table());
      t.appendAll(rows(pick(2, 30, 300)));
    }
    List<Table> tables = List.of(t.table(), u.table());
    for (int trial = 0; trial < 30; trial++) {
      String query = query();
      // Iceberg gives a widened decimal its file's precision, which trips a Java assertion in
      // Flink.
      lake.sql("SET enable_engine_select = " + (trial % 10 > 0 || isWidened));
      Oracle.assertRows(tables, lake.sql(query), query);
    }

    String query = query();
    Kind kind = pick(Kind.values());
    kind.create(lake, query);
    t.update(TableWriter.Deletion.COPY_ON_WRITE, row -> false, rows(30));
    isWidened = false;
    u.appendAll(rows(3));
    kind.catchUp(lake);
    Oracle.assertCurrent(lake, "v", query);
  }

  private void evolve(Table table) {
    new TableWriter(table).changeLayout(random, FIELDS);
    if (random.nextInt(5) == 0) {
      table
          .updateSchema()
          .updateColumn("n", Types.LongType.get())
          .updateColumn("price", Types.DecimalType.of(20, 2))
          .commit();
      isWidened = true;
    }
  }

  /** They lie near each other, so that bounds tell something. */
  private List<List<Object>> rows(int count) {
    int centre = random.nextInt(40) - 20;
    return Stream.generate(
            () ->
                COLUMNS.stream()
                    .map(
                        column ->
                            random.nextInt(8) == 0
                                ? null
                                : value(column, centre + random.nextInt(7)))
                    .toList())
        .limit(count)
        .toList();
  }

  private Object value(String column, int near) {
    return switch (column) {
      case "n" -> isWidened ? (Object) (long) near : (Object) near;
      case "price" -> BigDecimal.valueOf(50L * near, 2);
      case "word" -> WORDS.get(Math.floorMod(near / 2, WORDS.size()));
      case "due" -> LocalDate.ofEpochDay(15L * near);
      default ->
          LocalDateTime.of(1970, 1, 1, 0, 0).plusHours(12L * near).minusNanos(1000L * (near & 1));
    };
  }

  private String query() {
    String key = pick(COLUMNS);
    return "SELECT t.* FROM t "
        + pick("", "", "JOIN u ON t." + key + " = u." + key)
        + " WHERE "
        + condition(2);
  }

  private String condition(int depth) {
    String column = pick(COLUMNS);
    String test = "t." + column;
    return switch (random.nextInt(depth == 0 ? 4 : 7)) {
      case 0, 1 -> test + pick(" = ", " <> ", " < ", " <= ", " > ", " >= ") + constant(column);
      case 2 ->
          test + pick(" IN (", " NOT IN (") + constant(column) + ", " + constant(column) + ")";
      case 3 -> test + pick(" IS NULL", " IS NOT NULL");
      case 4 -> "NOT (" + condition(depth - 1) + ")";
      default -> "(" + condition(depth - 1) + pick(" AND ", " OR ") + condition(depth - 1) + ")";
    };
  }

  private String constant(String column) {
    Object value = value(column, random.nextInt(50) - 22);
    return switch (column) {
      case "n" -> value + pick("", "", ".5");
      case "price" -> value + pick("", "", "5");
      case "word" -> "'" + value + "'";
      case "due" -> "DATE '" + value + "'";
      default ->
          "TIMESTAMP '"
              + java.time.format.DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS")
                  .format((LocalDateTime) value)
              + "'";
    };
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return pick(List.of(choices));
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
