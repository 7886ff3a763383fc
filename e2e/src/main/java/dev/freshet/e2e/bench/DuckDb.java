package dev.freshet.e2e.bench;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

/** DuckDB over the Parquet files of Iceberg tables: a peer, and the judge of every result. */
final class DuckDb implements AutoCloseable {
  private static final long FEW_ROWS = 1000;

  private final DuckDbProcess process = new DuckDbProcess();

  DuckDb() throws IOException {
    // As in Flink.
    run("SET integer_division = true; SET default_null_order = 'NULLS_FIRST_ON_ASC_LAST_ON_DESC'");
    run("SET threads = " + Runtime.getRuntime().availableProcessors());
  }

  /** The positions that Iceberg's own loader finds in a file's position deletes or its vector. */
  static BitSet deletedPositions(Table table, FileScanTask task) {
    List<DeleteFile> files =
        task.deletes().stream()
            .filter(file -> file.content() == FileContent.POSITION_DELETES)
            .toList();
    BitSet positions = new BitSet();
    if (!files.isEmpty()) {
      new BaseDeleteLoader(file -> table.io().newInputFile(file.location()))
          .loadPositionDeletes(files, task.file().location())
          .forEach(position -> positions.set((int) position));
    }
    return positions;
  }

  /** Shows the table's current snapshot under the name. */
  void attach(String name, Table table) throws IOException {
    // Files that have the same equality deletes are read together.
    Map<List<String>, List<FileScanTask>> data = new LinkedHashMap<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        data.computeIfAbsent(
                task.deletes().stream()
                    .filter(file -> file.content() == FileContent.EQUALITY_DELETES)
                    .map(DeleteFile::location)
                    .toList(),
                unused -> new ArrayList<>())
            .add(task);
      }
    }
    // In its files, Iceberg escapes a name that Avro would not take.
    String columns =
        table.schema().columns().stream()
            .map(Types.NestedField::name)
            .map(
                column ->
                    '"' + AvroSchemaUtil.makeCompatibleName(column) + "\" AS \"" + column + '"')
            .collect(joining(", "));
    if (data.isEmpty()) {
      run(
          "CREATE OR REPLACE VIEW "
              + name
              + " AS SELECT "
              + table.schema().columns().stream()
                  .map(column -> "NULL::" + column.type() + " AS \"" + column.name() + '"')
                  .collect(joining(", "))
              + " LIMIT 0");
      return;
    }
    List<String> parts = new ArrayList<>();
    for (Map.Entry<List<String>, List<FileScanTask>> alike : data.entrySet()) {
      String part =
          "SELECT "
              + columns
              + " FROM read_parquet("
              + paths(alike.getValue().stream().map(task -> task.file().location()).toList())
              + ", hive_partitioning = false, file_row_number = true) AS data"
              + lessPositions(name + "_deleted_" + parts.size(), table, alike.getValue());
      for (DeleteFile deletes : alike.getValue().get(0).deletes()) {
        if (deletes.content() == FileContent.EQUALITY_DELETES) {
          part +=
              " ANTI JOIN read_parquet("
                  + paths(List.of(deletes.location()))
                  + ", hive_partitioning = false) USING "
                  + deletes.equalityFieldIds().stream()
                      .map(table.schema()::findColumnName)
                      .collect(joining(", ", "(", ")"));
        }
      }
      parts.add(part);
    }
    run("CREATE OR REPLACE VIEW " + name + " AS " + String.join(" UNION ALL ", parts));
  }

  /** Loads the files' deleted positions into a table of that name, and gives the join with it. */
  private String lessPositions(String name, Table table, List<FileScanTask> files)
      throws IOException {
    if (files.stream()
        .flatMap(task -> task.deletes().stream())
        .noneMatch(file -> file.content() == FileContent.POSITION_DELETES)) {
      return "";
    }
    Path list = Files.createTempFile("freshet-bench", ".csv");
    try {
      try (Writer out = Files.newBufferedWriter(list)) {
        for (int file = 0; file < files.size(); file++) {
          BitSet positions = deletedPositions(table, files.get(file));
          for (int at = positions.nextSetBit(0); at >= 0; at = positions.nextSetBit(at + 1)) {
            out.write(((long) file << 32 | at) + "\n");
          }
        }
      }
      run(
          "CREATE OR REPLACE TABLE "
              + name
              + " AS FROM read_csv("
              + literal(list.toString())
              + ", header = false, columns = {place: 'BIGINT'})");
    } finally {
      Files.delete(list);
    }
    return " ANTI JOIN "
        + name
        + " ON (data.file_index::BIGINT << 32) + data.file_row_number = "
        + name
        + ".place";
  }

  private static String paths(List<String> locations) {
    return locations.stream()
        .map(location -> literal(location.replaceFirst("^file:/+", "/")))
        .collect(joining(", ", "[", "]"));
  }

  /** The seconds that it takes to compute every column of every row of the query. */
  double time(String query) throws IOException {
    long start = System.nanoTime();
    run("SELECT COUNT(*), SUM(hash(q)) FROM (" + query + ") AS q");
    return (System.nanoTime() - start) / 1e9;
  }

  /** The seconds that it takes to write the query's rows to a Parquet file, in any order. */
  double timeWriting(String query, Path file) throws IOException {
    run("SET preserve_insertion_order = false");
    long start = System.nanoTime();
    run(
        "COPY ("
            + query
            + ") TO "
            + literal(file.toString())
            + " (FORMAT parquet, COMPRESSION zstd)");
    return (System.nanoTime() - start) / 1e9;
  }

  /** The same, for rows that nobody reads. */
  double timeWriting(String query) throws IOException {
    Path file = Files.createTempFile("freshet-bench", ".parquet");
    try {
      return timeWriting(query, file);
    } finally {
      Files.delete(file);
    }
  }

  /** A query for the rows of a Parquet file. */
  static String rowsOf(Path file) {
    return "FROM read_parquet(" + literal(file.toString()) + ")";
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  /**
   * Fails if the table is not the query's result. It compares the number of rows and the sum of
   * their hashes; a few rows need only be {@linkplain #isClose close}.
   */
  void requireEqual(Table result, String query) throws IOException {
    attach("result", result);
    String row =
        result.schema().columns().stream()
            .map(column -> "CAST(\"" + column.name() + "\" AS " + column.type() + ")")
            .collect(joining(", "));
    String digest = "SELECT concat(COUNT(*), ' rows, hash ', SUM(hash(" + row + "))) FROM ";
    String actual = run(digest + "result");
    String expected =
        run(
            digest
                + "("
                + query
                + ") AS expected "
                + result.schema().columns().stream()
                    .map(column -> '"' + column.name() + '"')
                    .collect(joining(", ", "(", ")")));
    if (!actual.equals(expected) && (count("result") > FEW_ROWS || !isClose(result, query))) {
      throw new IllegalStateException(
          result.name() + " has " + actual + ", and DuckDB " + expected);
    }
  }

  /**
   * Whether each row of either side has its like on the other, and both have as many. Fractions may
   * differ by a millionth, since DuckDB divides in floats where Flink rounds decimals.
   */
  boolean isClose(Table result, String query) throws IOException {
    String like = prepare(result, query);
    return run("SELECT (SELECT COUNT(*) FROM a) = (SELECT COUNT(*) FROM e) AND NOT EXISTS (FROM a ANTI JOIN e ON "
            + like
            + ") AND NOT EXISTS (FROM e ANTI JOIN a ON "
            + like
            + ")")
        .equals("true");
  }

  /** Whether the table has that many rows, each of which the query gives. */
  boolean isPartOf(Table result, String query, int rows) throws IOException {
    String like = prepare(result, query);
    return run("SELECT (SELECT COUNT(*) FROM a) = "
            + rows
            + " AND NOT EXISTS (FROM a ANTI JOIN e ON "
            + like
            + ")")
        .equals("true");
  }

  long count(String name) throws IOException {
    return Long.parseLong(run("SELECT COUNT(*) FROM " + name));
  }

  /** Makes the tables a(ctual) and e(xpected), and returns the condition for like rows. */
  private String prepare(Table result, String query) throws IOException {
    attach("result", result);
    List<Types.NestedField> columns = result.schema().columns();
    String names =
        columns.stream().map(column -> "c" + column.fieldId()).collect(joining(", ", "(", ")"));
    run(
        "CREATE OR REPLACE TABLE a AS FROM result AS q "
            + names
            + "; CREATE OR REPLACE TABLE e AS FROM ("
            + query
            + ") AS q "
            + names);
    return columns.stream()
        .map(
            column ->
                (column.type().toString().matches("decimal.*|double|float")
                        ? "(a.# IS NOT DISTINCT FROM e.# OR abs(a.#::DOUBLE - e.#) <= 1e-6 + abs(e.#) * 1e-12)"
                        : "a.# IS NOT DISTINCT FROM e.#")
                    .replace("#", "c" + column.fieldId()))
        .collect(joining(" AND "));
  }

  /** The first value that the statement gives. */
  String run(String sql) throws IOException {
    return process.run(sql);
  }

  @Override
  public void close() throws IOException {
    process.close();
  }
}
