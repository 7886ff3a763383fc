package dev.freshet.jobs.script;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A file of tables, changes and queries, in blocks with blank lines between them. {@code
 * CONTRIBUTING.md} has the format.
 */
record Script(
    String drivers,
    String dialect,
    List<Definition> tables,
    List<Change> changes,
    List<Case> cases) {
  private static final String RESULT_MARK = "----";

  record Definition(String name, String columns, List<String> rows) {}

  record Edit(boolean adds, String table, String row) {}

  /**
   * @param together whether no view may see one table's edits without the others'
   */
  record Change(List<Edit> edits, boolean together) {}

  /**
   * @param results the lines expected at first and after each change; none to ask DuckDB
   * @param reference what DuckDB is asked
   */
  record Case(String place, String query, String reference, List<List<String>> results) {
    @Override
    public String toString() {
      return place + " " + query;
    }
  }

  static Script read(Path file) throws IOException {
    String drivers = "streaming bounded local";
    String dialect = "flink";
    List<Definition> tables = new ArrayList<>();
    List<Change> changes = new ArrayList<>();
    List<Case> cases = new ArrayList<>();
    List<String> lines = Files.readAllLines(file);
    for (int start = 0; start < lines.size(); start++) {
      if (lines.get(start).isBlank() || lines.get(start).startsWith("#")) {
        continue;
      }
      String place = file.getFileName() + ":" + (start + 1);
      List<String> block = lines.stream().skip(start).takeWhile(line -> !line.isBlank()).toList();
      List<String> body = block.subList(1, block.size());
      String[] words = block.get(0).split(" ", 3);
      switch (words[0]) {
        case "drivers" -> drivers = block.get(0).substring("drivers ".length());
        case "dialect" -> dialect = words[1];
        case "table" -> tables.add(new Definition(words[1], words[2], body));
        case "change" ->
            changes.add(
                new Change(
                    body.stream().map(line -> edit(place, line)).toList(),
                    block.get(0).equals("change together")));
        default -> cases.add(query(place, block));
      }
      start += block.size();
    }
    return new Script(drivers, dialect, tables, changes, cases);
  }

  private static Edit edit(String place, String line) {
    String[] words = line.split(" ", 3);
    if (words.length < 3 || !words[0].matches("[+-]")) {
      throw new IllegalArgumentException(place + ": not a sign, a table and a row: " + line);
    }
    return new Edit(words[0].equals("+"), words[1], words[2]);
  }

  private static Case query(String place, List<String> block) {
    List<List<String>> parts = new ArrayList<>(List.of(new ArrayList<>()));
    for (String line : block) {
      if (line.equals(RESULT_MARK)) {
        parts.add(new ArrayList<>());
      } else {
        parts.get(parts.size() - 1).add(line);
      }
    }
    String[] texts = String.join("\n", parts.get(0)).split("\nduckdb ", 2);
    return new Case(place, texts[0], texts[texts.length - 1], parts.subList(1, parts.size()));
  }

  static List<Object> parse(String row, Schema schema) {
    String[] cells = row.split("\\|", -1);
    if (cells.length != schema.columns().size()) {
      throw new IllegalArgumentException("Row " + row + " does not fit " + schema);
    }
    return IntStream.range(0, cells.length)
        .mapToObj(i -> value(cells[i].strip(), schema.columns().get(i).type()))
        .toList();
  }

  private static Object value(String cell, Type type) {
    if (cell.equals("NULL")) {
      return null;
    }
    return switch (type.typeId()) {
      case DATE -> LocalDate.parse(cell);
      case TIMESTAMP -> LocalDateTime.parse(cell);
      case DECIMAL -> new BigDecimal(cell).setScale(((Types.DecimalType) type).scale());
      default -> Conversions.fromPartitionString(type, cell);
    };
  }

  static String print(List<Object> row) {
    return row.stream()
        .map(value -> Objects.toString(value, "NULL"))
        .collect(Collectors.joining(" | "))
        .strip();
  }
}
