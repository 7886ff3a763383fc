package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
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
