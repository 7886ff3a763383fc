package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Each type and file format that Flink reads, as a key and as a value. The expected rows are those
 * that were written.
 */
class TypesTest {
  @AutoClose private final Lake lake = new Lake();

  private static final Schema SCHEMA =
      new Schema(
          Types.NestedField.optional(1, "a `b` é", Types.StringType.get()),
          Types.NestedField.optional(2, "wide", Types.DecimalType.of(38, 10)),
          Types.NestedField.optional(3, "plain", Types.TimestampType.withoutZone()),
          Types.NestedField.optional(4, "zoned", Types.TimestampType.withZone()),
          Types.NestedField.optional(5, "clock", Types.TimeType.get()),
          Types.NestedField.optional(6, "bytes", Types.BinaryType.get()),
          Types.NestedField.optional(7, "x", Types.DoubleType.get()),
          Types.NestedField.optional(8, "flag", Types.BooleanType.get()),
          Types.NestedField.optional(
              9, "list", Types.ListType.ofOptional(20, Types.IntegerType.get())),
          Types.NestedField.optional(
              10,
              "pairs",
              Types.MapType.ofOptional(21, 22, Types.StringType.get(), Types.LongType.get())),
          Types.NestedField.optional(11, "id", Types.UUIDType.get()));

  private static List<Object> values(int i) {
    return row(
        List.of("", "日本\0", "😀").get(i),
        new BigDecimal("-9999999999999999999999999999.9999999999").add(BigDecimal.valueOf(i)),
        LocalDateTime.of(1969, 12, 31, 23, 59, 59, 1000 * i),
        OffsetDateTime.of(2024, 1, 1, i, 0, 0, 1000, ZoneOffset.UTC),
        LocalTime.of(i, 0, 1),
        ByteBuffer.wrap(new byte[i]),
        List.of(Double.NaN, -0.0, 0.0).get(i),
        i > 0,
        Arrays.asList(i, null).subList(0, i),
        Map.of("k" + i, 1L),
        new UUID(-i, i));
  }

  @ParameterizedTest
  @CsvSource({
    "CONTINUOUS,parquet",
    "INCREMENTAL,parquet",
    "AUTO,parquet",
    "CONTINUOUS,orc",
    "INCREMENTAL,orc",
    "CONTINUOUS,avro",
    "INCREMENTAL,avro"
  })
  void rowsAreGroupedCopiedAndRemoved(Kind kind, String format) {
    TableWriter t =
        new TableWriter(
            Lake.CATALOG.createTable(
                TableIdentifier.of(lake.database, "t"),
                SCHEMA,
                PartitionSpec.unpartitioned(),
                Map.of("write.format.default", format)));
    List<Object> nulls = Collections.nCopies(11, null);
    t.append(values(0), values(1), values(1), nulls);
    String keys = "`a ``b`` é`, wide, plain, zoned, clock, `bytes`, x, flag";
    kind.create(
        lake,
        "counted",
        "SELECT " + keys + ", COUNT(*), COUNT(DISTINCT id) FROM t GROUP BY " + keys);
    kind.create(lake, "SELECT " + keys + ", list, pairs FROM t");
    t.table().updateSpec().addField("flag").commit();
    t.update(
        TableWriter.Deletion.POSITION, row -> "".equals(row.get(0)), List.of(values(2), nulls));
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(values(1), values(1), values(2), nulls, nulls)
                .map(row -> row.subList(0, 10))
                .toList());
    lake.sql(kind == Kind.CONTINUOUS ? "FLUSH" : "REFRESH MATERIALIZED VIEW counted");
    assertThat(lake.rows("counted"))
        .containsExactlyInAnyOrder(
            counted(values(1), 2, 1), counted(values(2), 1, 1), counted(nulls, 2, 0));
  }

  private static List<Object> counted(List<Object> values, long rows, long ids) {
    return Stream.concat(values.subList(0, 8).stream(), Stream.of(rows, ids)).toList();
  }

  @ParameterizedTest
  @EnumSource
  void listsAndMapsAreUnnested(Kind kind) {
    TableWriter t =
        lake.create("t", "(k INT, list ARRAY<INT>, pairs MAP<STRING, INT>)")
            .append(
                row(1, Arrays.asList(5, null, 5), Map.of("a", 1)),
                row(2, List.of(), Map.of("b", 2, "c", 0)));
    kind.create(
        lake,
        """
        SELECT k, 'list' AS origin, x FROM t LEFT JOIN UNNEST(list) AS e (x) ON TRUE
        UNION ALL SELECT k, name, x FROM t, UNNEST(pairs) AS e (name, x) WHERE x >= k
        UNION ALL SELECT k, 'place', n FROM t, UNNEST(list) WITH ORDINALITY AS e (x, n) WHERE x = 5""");
    t.update(
        TableWriter.Deletion.POSITION,
        row -> row.get(0).equals(2),
        List.of(row(3, null, Map.of("d", 4, "e", 1))));
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrder(
            row(1, "list", 5),
            row(1, "list", null),
            row(1, "list", 5),
            row(1, "a", 1),
            row(1, "place", 1),
            row(1, "place", 3),
            row(3, "list", null),
            row(3, "d", 4));
  }

  @ParameterizedTest
  @EnumSource
  void timeWindowsTakeLateRows(Kind kind) {
    LocalDateTime zero = LocalDateTime.of(1970, 1, 1, 0, 0);
    TableWriter t =
        lake.create("t", "(ts TIMESTAMP(6), v INT)")
            .append(row(zero.plusMinutes(7), 1), row(zero.plusMinutes(10), 2), row(null, 4));
    kind.create(
        lake,
        """
        SELECT window_start, window_end, SUM(v) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR)) GROUP BY window_start, window_end
        UNION ALL SELECT window_start, window_end, SUM(v) FROM TABLE(HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '5' MINUTE, INTERVAL '10' MINUTE)) GROUP BY window_start, window_end""");
    t.update(
        TableWriter.Deletion.POSITION,
        row -> row.get(1).equals(2),
        List.of(row(zero.minusNanos(1000), 8)));
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(
                    List.of(-60, 0, 8),
                    List.of(0, 60, 1),
                    List.of(-10, 0, 8),
                    List.of(-5, 5, 8),
                    List.of(0, 10, 1),
                    List.of(5, 15, 1))
                .map(
                    window ->
                        row(
                            zero.plusMinutes(window.get(0)),
                            zero.plusMinutes(window.get(1)),
                            window.get(2)))
                .toList());
  }

  @ParameterizedTest
  @EnumSource
  void structsAndListsAreKeys(Kind kind) {
    lake.sql(
        """
        SET table.dml-sync = true;
        CREATE TABLE t (v INT, s ROW<a INT, b STRING>, list ARRAY<INT>);
        INSERT INTO t VALUES (1, ROW(1, 'x'), ARRAY[1]), (2, ROW(1, 'x'), ARRAY[1]), (4, ROW(1, 'x'), ARRAY[1, 1]), (8, ROW(2, 'y'), ARRAY[1])""");
    kind.create(
        lake,
        """
        SELECT g.s.b, CARDINALITY(g.list), total, v
        FROM (SELECT s, list, SUM(v) AS total FROM t GROUP BY s, list) AS g JOIN t ON g.s = t.s""");
    lake.writer("t").update(TableWriter.Deletion.POSITION, row -> row.get(0).equals(2), List.of());
    assertThat(kind.catchUp(lake))
        .containsExactlyInAnyOrder(
            row("x", 1, 1, 1),
            row("x", 1, 1, 4),
            row("x", 2, 4, 1),
            row("x", 2, 4, 4),
            row("y", 1, 8, 8));
  }

  @ParameterizedTest
  @EnumSource
  void aUuidIsAKeyAndIsStoredAsItsBytes(Kind kind) {
    TableWriter t =
        new TableWriter(
                Lake.CATALOG.createTable(
                    TableIdentifier.of(lake.database, "t"), SCHEMA.select("id")))
            .append(row(new UUID(1, 2)), row(new UUID(1, 2)))
            // In a file of its own: Iceberg compares UUIDs as signed numbers and Parquet as bytes,
            // so
            // no Iceberg reader applies an equality delete to a file that has both signs.
            .append(row(new UUID(-1, 0)));
    kind.create(lake, "SELECT id, COUNT(*) FROM t GROUP BY id");
    t.update(
        TableWriter.Deletion.EQUALITY, row(new UUID(-1, 0))::equals, List.of(row(new UUID(1, 2))));
    assertThat(kind.catchUp(lake))
        .singleElement()
        .satisfies(
            row ->
                assertThat(row.toArray())
                    .containsExactly(ByteBuffer.allocate(16).putLong(1).putLong(2).array(), 3L));
  }
}
