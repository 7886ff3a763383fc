package dev.freshet.connectors.diff;

import static dev.freshet.connectors.RandomColumns.pick;
import static org.apache.iceberg.expressions.Expressions.equal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.RandomColumns;
import dev.freshet.connectors.TableWriter;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Holds the Parquet decoder to Iceberg's row reader. {@code e2e/python} does so on PyArrow's files.
 */
class ColumnarScanTest {
  @TempDir Path folder;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 12));
  }

  private static Random random(int seed) {
    return new Random(seed * 0x9E3779B97F4A7C15L);
  }

  private TableWriter create(Schema schema, Map<String, String> properties) {
    return new TableWriter(
        new HadoopTables()
            .create(
                schema, PartitionSpec.unpartitioned(), properties, folder.resolve("t").toString()));
  }

  private TableWriter byIceberg(Schema schema, Random random, int rows) {
    Map<String, String> properties = RandomColumns.properties(random);
    properties.put("write.parquet.page-version", pick(random, "v1", "v2"));
    properties.put("format-version", pick(random, "2", "3"));
    return create(schema, properties).appendAll(RandomColumns.rows(schema, random, rows));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void icebergsFilesAndTheirDeletes(int seed) throws IOException {
    Random random = random(seed);
    TableWriter writer = byIceberg(RandomColumns.WIDER, random, pick(random, 1, 700, 5000));
    Table table = writer.table();
    Snapshot whole = table.currentSnapshot();
    assertAgrees(table, null, whole, random);

    int every = pick(random, 2, 997);
    writer.update(TableWriter.Deletion.POSITION, row -> (long) row.get(0) % every == 0, List.of());
    assertAgrees(table, null, table.currentSnapshot(), random);
    assertAgrees(table, whole, table.currentSnapshot(), random);
    assertAgrees(table, table.currentSnapshot(), whole, random);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void duckDbsFilesByNameMapping(int seed) throws IOException, SQLException {
    Random random = random(seed);
    Table source =
        create(RandomColumns.SCHEMA, Map.of())
            .appendAll(RandomColumns.rows(RandomColumns.SCHEMA, random, 5000))
            .table();
    Table table =
        new HadoopTables()
            .create(
                RandomColumns.SCHEMA,
                PartitionSpec.unpartitioned(),
                Map.of(
                    TableProperties.DEFAULT_NAME_MAPPING,
                    NameMappingParser.toJson(MappingUtil.create(RandomColumns.SCHEMA))),
                folder.resolve("copy").toString());
    List<String> names =
        new ArrayList<>(
            RandomColumns.SCHEMA.columns().stream().map(Types.NestedField::name).toList());
    Collections.shuffle(names, random);
    Path file = folder.resolve("duckdb.parquet");
    try (Connection duckdb = DriverManager.getConnection("jdbc:duckdb:");
        Statement sql = duckdb.createStatement()) {
      sql.execute(
          "COPY (SELECT %s FROM '%s') TO '%s' (PARQUET_VERSION %s, COMPRESSION %s, ROW_GROUP_SIZE 2048)"
              .formatted(
                  String.join(", ", names),
                  onlyFile(source).location(),
                  file,
                  pick(random, "V1", "V2"),
                  pick(random, "zstd", "snappy", "gzip", "lz4_raw", "uncompressed")));
    }
    table
        .newAppend()
        .appendFile(
            DataFiles.builder(table.spec())
                .withPath(file.toString())
                .withFormat(FileFormat.PARQUET)
                .withFileSizeInBytes(Files.size(file))
                .withRecordCount(5000)
                .build())
        .commit();

    assertAgrees(table, null, table.currentSnapshot(), random);
  }

  @Test
  void promotedTypesDefaultsAndNewColumns() throws IOException {
    Random random = random(1);
    Table table =
        create(RandomColumns.SCHEMA, Map.of("format-version", "3"))
            .appendAll(RandomColumns.rows(RandomColumns.SCHEMA, random, 3000))
            .table();
    table
        .updateSchema()
        .updateColumn("small", Types.LongType.get())
        .updateColumn("single", Types.DoubleType.get())
        .updateColumn("cents", Types.DecimalType.of(25, 2))
        .updateColumn("money", Types.DecimalType.of(19, 4))
        .renameColumn("bytes", "raw")
        .addColumn("seven", Types.IntegerType.get(), Literal.of(7))
        .commit();
    table.updateSchema().addColumn("bytes", Types.StringType.get()).commit();
    table.newAppend().commit();

    assertAgrees(table, null, table.currentSnapshot(), random);
  }

  /** Pages need not have checksums, so damage may also just change a value. */
  @ParameterizedTest
  @MethodSource("seeds")
  void aDamagedFileIsReadOrNamed(int seed) throws IOException {
    Random random = random(seed);
    Table table = byIceberg(RandomColumns.WIDER, random, 400).table();
    FileChange change = onlyFile(table);
    Path file = Path.of(change.location());
    byte[] intact = Files.readAllBytes(file);
    int named = 0;
    for (int trial = 0; trial < 150; trial++) {
      byte[] damaged = trial == 0 ? Arrays.copyOf(intact, intact.length / 2) : intact.clone();
      // The footer is a small part of the file, and has most of its structure.
      int reach = Math.min(damaged.length, pick(random, 4000, damaged.length));
      for (int i = random.nextInt(4); i >= 0; i--) {
        damaged[damaged.length - 1 - random.nextInt(reach)] =
            (byte) (int) pick(random, 0, 127, 255, random.nextInt());
      }
      Files.write(file, damaged);
      try {
        decoded(
            new ChangeReader(
                table,
                new Selection(
                    table.schema(),
                    pick(random, Expressions.alwaysTrue(), equal("big", 1), equal("words", "x")))),
            change,
            table.schema(),
            0,
            row -> true);
      } catch (RuntimeException e) {
        assertThat(e).as("trial %d", trial).hasMessageContaining(file.getFileName().toString());
        named++;
      }
    }
    assertThat(named).isPositive();
  }

  /** Half of them take the files for remote ones, whose ranges are fetched ahead. */
  private static ChangeReader reader(
      Table table, Selection selection, FileChange change, Random random) throws IOException {
    if (random.nextBoolean()) {
      return new ChangeReader(table, selection);
    }
    FileIO remote =
        new HadoopFileIO(new Configuration()) {
          @Override
          public InputFile newInputFile(String path, long length) {
            return org.apache.iceberg.Files.localInput(path);
          }
        };
    TableMetadata metadata = ((HasTableOperations) table).operations().current();
    ChangeReader reader =
        new ChangeReader(
            new BaseTable(new StaticTableOperations(metadata, remote), table.name()), selection);
    reader.prepare(change);
    return reader;
  }

  private static FileChange onlyFile(Table table) {
    return SnapshotDiff.between(table, null, table.currentSnapshot(), Expressions.alwaysTrue())
        .get(0);
  }

  /** The expected rows are read without pruning. */
  private static void assertAgrees(Table table, Snapshot from, Snapshot to, Random random)
      throws IOException {
    Schema schema = table.schema();
    RowType type = FlinkSchemaUtil.convert(schema);
    RowDataSerializer copier = new RowDataSerializer(type);
    RowDataWrapper wrapper = new RowDataWrapper(type, schema.asStruct());
    for (FileChange change : SnapshotDiff.between(table, from, to, Expressions.alwaysTrue())) {
      assertThat(ParquetChange.open(table, change, schema, false))
          .as("the decoder takes the file")
          .isNotNull();
      List<RowData> rows = new ArrayList<>();
      List<String> printed = new ArrayList<>();
      try (ChangedRows all =
          new ChangeReader(table, new Selection(schema, Expressions.alwaysTrue())).open(change)) {
        while (all.next()) {
          rows.add(
              copier.copy(
                  ProjectedRowData.from(IntStream.range(0, type.getFieldCount()).toArray())
                      .replaceRow(all.row())));
          printed.add(all.weight() + RandomColumns.print(all.row(), type));
        }
      }
      for (int trial = 0; trial < 12; trial++) {
        Expression filter =
            trial == 0 || rows.isEmpty()
                ? Expressions.alwaysTrue()
                : filter(schema, () -> wrapper.wrap(rows.get(random.nextInt(rows.size()))), random);
        Evaluator evaluator = new Evaluator(schema.asStruct(), filter);
        long start = trial % 3 == 2 ? random.nextInt(rows.size() + 1) : 0;
        Predicate<RowData> wanted = row -> evaluator.eval(wrapper.wrap(row));
        assertThat(
                decoded(
                    reader(table, new Selection(schema, filter), change, random),
                    change,
                    schema,
                    start,
                    wanted))
            .as("%s from row %d", filter, start)
            .containsExactlyElementsOf(
                IntStream.range(0, rows.size())
                    .filter(i -> rows.get(i).getLong(0) >= start && wanted.test(rows.get(i)))
                    .mapToObj(printed::get)
                    .toList());
      }
    }
  }

  /** Iceberg's evaluator puts null before every value, where SQL compares it with none. */
  private static Expression filter(Schema schema, Supplier<StructLike> sample, Random random) {
    if (random.nextInt(4) == 0) {
      Expression left = filter(schema, sample, random);
      Expression right = filter(schema, sample, random);
      return random.nextBoolean() ? Expressions.and(left, right) : Expressions.or(left, right);
    }
    String name =
        pick(random, "id", "small", "big", "cents", "money", "huge", "on_day", "instant", "words");
    int place = schema.columns().indexOf(schema.findField(name));
    Object value = sample.get().get(place, Object.class);
    Object other = sample.get().get(place, Object.class);
    if (value == null) {
      return random.nextBoolean() ? Expressions.isNull(name) : Expressions.notNull(name);
    }
    return Expressions.and(
        Expressions.notNull(name),
        pick(
            random,
            equal(name, value),
            Expressions.in(name, value, other == null ? value : other),
            Expressions.notEqual(name, value),
            Expressions.lessThan(name, value),
            Expressions.lessThanOrEqual(name, value),
            Expressions.greaterThan(name, value),
            Expressions.greaterThanOrEqual(name, value)));
  }

  private static List<String> decoded(
      ChangeReader reader, FileChange change, Schema schema, long start, Predicate<RowData> wanted)
      throws IOException {
    RowType type = FlinkSchemaUtil.convert(schema);
    BatchRow row = new BatchRow(type);
    List<String> rows = new ArrayList<>();
    try (ChangedBatches batches = reader.batches(change, List.of(), start)) {
      // A backfill with a rate limit asks for a few rows at a time.
      int most = start % 2 == 0 ? Batch.TARGET_ROWS : 1 + (int) (start % 7);
      for (Batch batch = batches.next(most); batch != null; batch = batches.next(most)) {
        assertThat(batch.size).isBetween(1, most);
        for (int i = 0; i < batch.size; i++) {
          if (wanted.test(row.at(batch, i))) {
            rows.add(row.getLong(type.getFieldCount()) + RandomColumns.print(row, type));
          }
        }
      }
    }
    return rows;
  }
}
