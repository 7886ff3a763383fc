package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.iceberg.Table;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.Group;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.simple.NanoTime;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.iceberg.shaded.org.apache.parquet.io.LocalOutputFile;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageTypeParser;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Valid tables that other writers make, and that are easy to misread. */
@org.junit.jupiter.params.ParameterizedClass
@EnumSource
class OddTablesTest {
  @AutoClose private final Lake lake = new Lake();
  private final Kind kind;

  OddTablesTest(Kind kind) {
    this.kind = kind;
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "avro"})
  void aPartitionFieldIsDroppedAndThenItsColumn(String format) {
    TableWriter t =
        lake.create(
                "t",
                "(k INT, p INT, v INT) PARTITIONED BY (p, k) WITH ('write.format.default' = '"
                    + format
                    + "')")
            .append(row(1, 7, 10), row(2, 8, 20));
    t.table().updateSpec().removeField("p").commit();
    t.table().updateSchema().deleteColumn("p").commit();
    kind.create(lake, "SELECT k, v FROM t WHERE k > 1");
    t.append(row(3, 30));
    assertThat(kind.catchUp(lake)).containsExactlyInAnyOrder(row(2, 20), row(3, 30));
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "avro"})
  void equalityDeletesWithoutAPartitionApplyToAllEvenIfTheirColumnIsDropped(String format) {
    Table t =
        lake.create("t", "(id INT, p INT) WITH ('write.format.default' = '" + format + "')")
            .table();
    t.updateSpec().addField("p").commit();
    new TableWriter(t).append(row(1, 7), row(1, 8), row(2, 9));
    kind.create(lake, "SELECT p FROM t");

    new TableWriter(t).deleteEverywhere(List.of("id"), List.of(row(1, null)));
    assertThat(kind.catchUp(lake)).containsExactly(row(9));

    t.updateSchema().deleteColumn("id").commit();
    lake.sql("REFRESH MATERIALIZED VIEW v FORCE");
    assertThat(lake.rows("v")).containsExactly(row(9));
  }

  @Test
  void int96TimestampsAreReadBesideNestedColumns() throws IOException {
    TableWriter t = lake.create("t", "(ts TIMESTAMP(6), list ARRAY<INT>, k INT)");
    kind.create(lake, "SELECT ts, list, k FROM t WHERE ts > TIMESTAMP '1970-01-01 00:00:00'");
    Path file = Path.of(URI.create(t.table().location())).resolve("spark.parquet");
    MessageType schema =
        MessageTypeParser.parseMessageType(
            "message m { optional int32 k; optional int96 ts; optional group list (LIST) { repeated group list { optional int32 element; } } }");
    try (var writer =
        ExampleParquetWriter.builder(new LocalOutputFile(file)).withType(schema).build()) {
      for (int k = -1; k < 3; k++) {
        // Days are Julian ones.
        Group row =
            new SimpleGroup(schema).append("k", k).append("ts", new NanoTime(2_440_588 + k, 1000));
        row.addGroup("list").addGroup("list").add("element", 10 * k);
        writer.write(row);
      }
    }
    t.addFile(file);
    t.update(TableWriter.Deletion.POSITION, row -> row.get(2).equals(1), List.of());
    LocalDateTime first = LocalDateTime.of(1970, 1, 1, 0, 0, 0, 1000);
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrder(
            row(first, List.of(0), 0), row(first.plusDays(2), List.of(20), 2));
  }

  @Test
  void columnsOfTypesThatFlinkLacksDoNoHarmUnread() {
    TableWriter t = lake.createT(3);
    t.table()
        .updateSchema()
        .addColumn("shape", Types.GeometryType.crs84())
        .addColumn("nothing", Types.UnknownType.get())
        .commit();
    kind.create(lake, "SELECT k, v FROM t");
    assertThat(lake.rows("v")).containsExactlyInAnyOrder(row(1, 10), row(2, 20));
    assertThatThrownBy(() -> kind.create(lake, "all_of_it", "SELECT k, shape FROM t"))
        .hasMessageContaining("column shape of table")
        .hasMessageContaining("geometry");
    assertThat(lake.sql("SELECT k, v + 1 FROM t WHERE k > 1")).containsExactly(Row.of(2, 21));
    assertThat(lake.sqlWithMemory("0", "SELECT COUNT(*) FROM t")).containsExactly(Row.of(2L));
    assertThatThrownBy(() -> lake.sql("SELECT * FROM t"))
        .hasMessageContaining("column shape of table");
    lake.sql("CREATE TABLE keys_of_t (k INT)");
    assertThatThrownBy(() -> lake.sql("INSERT INTO keys_of_t SELECT k FROM t"))
        .hasMessageContaining("Only a view, or a SELECT");
  }

  @Test
  void int96TimestampsAreReadInsideNestedColumns() throws IOException {
    TableWriter t =
        lake.create(
            "t", "(k INT, visit ROW<`at` TIMESTAMP(6), n INT>, seen ARRAY<TIMESTAMP_LTZ(6)>)");
    kind.create(
        lake,
        "SELECT k, t.visit.`at` AS came, t.visit.n AS n, seen[1] > TO_TIMESTAMP_LTZ(0, 3) AS late FROM t");
    Path file = Path.of(URI.create(t.table().location())).resolve("spark.parquet");
    MessageType schema =
        MessageTypeParser.parseMessageType(
            "message m { optional int32 k; optional group visit { optional int96 at; optional int32 n; } optional group seen (LIST) { repeated group list { optional int96 element; } } }");
    try (var writer =
        ExampleParquetWriter.builder(new LocalOutputFile(file)).withType(schema).build()) {
      for (int k = -1; k < 2; k++) {
        Group row = new SimpleGroup(schema).append("k", k);
        row.addGroup("visit").append("at", new NanoTime(2_440_588 + k, 1000)).append("n", 10 * k);
        row.addGroup("seen").addGroup("list").add("element", new NanoTime(2_440_588 + k, 0));
        writer.write(row);
      }
    }
    t.addFile(file);

    LocalDateTime first = LocalDateTime.of(1970, 1, 1, 0, 0, 0, 1000);
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrder(
            row(-1, first.minusDays(1), -10, false),
            row(0, first, 0, false),
            row(1, first.plusDays(1), 10, true));
  }

  @Test
  void aBuildOfManyFilesOfManyColumnsHandsThemOverInAFile() {
    lake.create("t", "(k INT)")
        .appendAll(IntStream.range(0, 40).mapToObj(TableWriter::row).toList());
    String query =
        IntStream.range(0, 50)
            .mapToObj(i -> "k + " + i + " AS c" + i)
            .collect(joining(", ", "SELECT ", " FROM t"));
    kind.create(lake, "v PARTITION BY c0", query);
    Oracle.assertCurrent(lake, "v", query);
    assertThat(Path.of(URI.create(lake.load("v").location())))
        .isDirectoryNotContaining("glob:**.parts");
  }
}
