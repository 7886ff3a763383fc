package dev.freshet.jobs.fuzz;

import static java.util.stream.Collectors.joining;
import static org.apache.iceberg.types.Types.NestedField.optional;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.types.Types;

/**
 * The table {@code o}, which has every type and is kept by other engines. Between its commits the
 * file format, the statistics, the schema and the partitioning change. Some files are DuckDB's,
 * without field ids, and some equality deletes have no partition.
 */
final class ForeignTable {
  private static final Types.StructType HOME =
      Types.StructType.of(
          optional(31, "zip", Types.LongType.get()), optional(32, "city", Types.StringType.get()));

  /** Iceberg matches equality deletes by their bounds, which are wrong for imported times. */
  private static final List<List<String>> DELETE_KEYS =
      List.of(List.of("n", "flag"), List.of("word"), List.of("due", "price"), List.of("digest"));

  private static final List<Term> FIELDS =
      List.of(
          Expressions.ref("flag"),
          Expressions.bucket("n", 2),
          Expressions.truncate("big", 4),
          Expressions.truncate("price", 150),
          Expressions.truncate("word", 1),
          Expressions.year("due"),
          Expressions.day("ts"),
          Expressions.hour("zoned"));

  private final Random random;
  private final Table table;
  private final TableWriter writer;

  ForeignTable(Lake lake, long seed) {
    random = new Random(seed * 0x9E3779B97F4A7C15L);
    List<Types.NestedField> columns = new ArrayList<>();
    for (Column column : Column.values()) {
      columns.add(optional(columns.size() + 1, column.toString(), column.type));
    }
    columns.add(optional(20, "list", Types.ListType.ofOptional(21, Types.LongType.get())));
    columns.add(optional(30, "home", HOME));
    table =
        Lake.CATALOG.createTable(
            TableIdentifier.of(lake.database, "o"),
            new Schema(columns),
            PartitionSpec.unpartitioned(),
            Map.of("format-version", pick(List.of("2", "3"))));
    writer = new TableWriter(table).appendAll(rows(10));
    commit();
    // A view refuses to follow this, so it comes before any.
    if (random.nextBoolean()) {
      table
          .updateSchema()
          .updateColumn("n", Types.LongType.get())
          .updateColumn("near", Types.DoubleType.get())
          .updateColumn("price", Types.DecimalType.of(12, 2))
          .commit();
    }
    commit();
  }

  /** Makes two commits, whatever was drawn before. */
  void change(long seed) {
    random.setSeed(seed * 0x9E3779B97F4A7C15L);
    commit();
    commit();
  }

  private void commit() {
    writer.changeLayout(random, FIELDS);
    if (random.nextInt(6) == 0) {
      table
          .updateSchema()
          .addColumn("later" + table.schemas().size(), Types.IntegerType.get())
          .commit();
    }
    switch (random.nextInt(4)) {
      case 0 -> importFile();
      case 1 -> writer.deleteEverywhere(pick(DELETE_KEYS), rows(2));
      default -> writer.randomCommit(random, this::row);
    }
  }

  /** It has the columns in any order, and lacks one. */
  private void importFile() {
    List<Column> columns = Arrays.asList(Column.values());
    Collections.shuffle(columns, random);
    String rows =
        Stream.generate(
                () ->
                    columns.stream()
                        .skip(1)
                        .map(
                            column ->
                                "CAST(%s AS %s) AS %s"
                                    .formatted(
                                        random.nextInt(9) == 0 ? "NULL" : column.anyLiteral(random),
                                        column.importedType,
                                        column))
                        .collect(joining(", ", "SELECT ", "")))
            .limit(4)
            .collect(joining(" UNION ALL "));
    Path file = Path.of(URI.create(table.location())).resolve(UUID.randomUUID() + ".parquet");
    Oracle.writeParquet(Query.forDuckDb(rows), file);
    writer.addFile(file);
  }

  private List<List<Object>> rows(int count) {
    return Stream.generate(this::row).limit(count).toList();
  }

  private List<Object> row() {
    List<Object> row = new ArrayList<>();
    for (Column column : Column.values()) {
      row.add(orNull(column.anyValue(random, table.schema().findType(column.toString()))));
    }
    row.add(orNull(Stream.generate(this::number).limit(random.nextInt(3)).toList()));
    GenericRecord home = GenericRecord.create(HOME);
    home.set(0, number());
    home.set(1, orNull(pick(List.of("a", "b"))));
    row.add(orNull(home));
    return row;
  }

  private Object number() {
    return orNull((long) random.nextInt(5));
  }

  private Object orNull(Object value) {
    return random.nextInt(9) == 0 ? null : value;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
