package dev.freshet.jobs;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.JsonUtil;

/**
 * Checks the invariant with DuckDB: a view's snapshot equals its query on the snapshots that it
 * records.
 */
public final class Oracle {
  private static final Connection DUCKDB = connect();

  /** The copies of snapshots that DuckDB has. */
  private static final Set<String> COPIES = new LinkedHashSet<>();

  private static final int COPIES_KEPT = 200;

  private Oracle() {}

  private static Connection connect() {
    try {
      // Its tables are small, and more threads would only spin.
      Properties settings = new Properties();
      settings.setProperty("threads", "1");
      // DuckDB 1.4 pushes a join's filter beneath ORDER BY with LIMIT, which then keeps other rows.
      settings.setProperty("disabled_optimizers", "join_filter_pushdown");
      return DriverManager.getConnection("jdbc:duckdb:", settings);
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  public static void assertEverySnapshot(Lake lake, String view, String query) {
    Table table = lake.load(view);
    assertThat(table.snapshots()).isNotEmpty();
    table.snapshots().forEach(snapshot -> assertSnapshot(Lake.CATALOG, table, snapshot, query));
  }

  /** The view must also be at its base tables' current snapshots. */
  public static void assertCurrent(Lake lake, String view, String query) {
    assertCurrent(Lake.CATALOG, lake.load(view), query);
  }

  /** The same, where numbers must be equal to the last digit. */
  public static void assertCurrentExactly(Lake lake, String view, String query) {
    Table table = lake.load(view);
    assertPosition(Lake.CATALOG, table, query);
    assertSnapshot(Lake.CATALOG, table, table.currentSnapshot(), query, Oracle::exact);
  }

  public static void assertCurrent(
      org.apache.iceberg.catalog.Catalog catalog, Table table, String query) {
    assertPosition(catalog, table, query);
    assertSnapshot(catalog, table, table.currentSnapshot(), query);
  }

  private static void assertPosition(
      org.apache.iceberg.catalog.Catalog catalog, Table table, String query) {
    for (JsonNode source : sources(table.currentSnapshot())) {
      Snapshot current = base(catalog, source).currentSnapshot();
      assertThat(snapshotId(source))
          .as("position of %s", query)
          .isEqualTo(current == null ? null : current.snapshotId());
    }
  }

  public static void assertSnapshot(
      org.apache.iceberg.catalog.Catalog catalog, Table view, Snapshot snapshot, String query) {
    assertSnapshot(catalog, view, snapshot, query, Oracle::rounded);
  }

  private static void assertSnapshot(
      org.apache.iceberg.catalog.Catalog catalog,
      Table view,
      Snapshot snapshot,
      String query,
      Function<Number, BigDecimal> numbers) {
    Map<Table, Long> snapshots = new HashMap<>();
    sources(snapshot).forEach(source -> snapshots.put(base(catalog, source), snapshotId(source)));
    assertThat(comparable(TableWriter.rows(view, snapshot.snapshotId()), numbers))
        .as(query)
        .isEqualTo(comparable(expected(snapshots, query), numbers));
  }

  /** For a query's own rows, on the tables' current snapshots. */
  public static void assertRows(List<Table> tables, List<Row> rows, String query) {
    Map<Table, Long> snapshots = new HashMap<>();
    tables.forEach(table -> snapshots.put(table, table.currentSnapshot().snapshotId()));
    List<List<Object>> actual =
        rows.stream()
            .map(row -> IntStream.range(0, row.getArity()).<Object>mapToObj(row::getField).toList())
            .toList();
    assertThat(comparable(actual, Oracle::rounded))
        .as(query)
        .containsExactlyElementsOf(comparable(expected(snapshots, query), Oracle::rounded));
  }

  private static synchronized List<List<Object>> expected(
      Map<Table, Long> snapshots, String query) {
    try (java.sql.Statement sql = DUCKDB.createStatement()) {
      for (Iterator<String> oldest = COPIES.iterator();
          COPIES.size() > COPIES_KEPT;
          oldest.remove()) {
        sql.execute("DROP TABLE " + oldest.next());
      }
      for (Map.Entry<Table, Long> source : snapshots.entrySet()) {
        Table table = source.getKey();
        String copy = "\"" + table.uuid() + source.getValue() + "\"";
        if (COPIES.add(copy)) {
          copy(table, source.getValue(), copy, DUCKDB);
        }
        sql.execute(
            "CREATE OR REPLACE VIEW "
                + TableIdentifier.parse(table.name()).name()
                + " AS FROM "
                + copy);
      }
      List<List<Object>> expected = new ArrayList<>();
      try (ResultSet result = sql.executeQuery(query)) {
        while (result.next()) {
          List<Object> row = new ArrayList<>();
          for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
            Object value = result.getObject(i);
            value = value instanceof java.sql.Array list ? list.getArray() : value;
            row.add(
                value instanceof java.sql.Timestamp
                    ? result.getObject(i, LocalDateTime.class)
                    : value instanceof java.sql.Blob ? result.getBytes(i) : value);
          }
          expected.add(row);
        }
      }
      return expected;
    } catch (SQLException e) {
      throw new AssertionError(query, e);
    }
  }

  private static JsonNode sources(Snapshot snapshot) {
    return JsonUtil.parse(snapshot.summary().get("freshet.source-states"), json -> json);
  }

  private static Table base(org.apache.iceberg.catalog.Catalog catalog, JsonNode source) {
    return catalog.loadTable(
        TableIdentifier.of(source.get("namespace").get(0).asText(), source.get("name").asText()));
  }

  private static Long snapshotId(JsonNode source) {
    return source.has("snapshot-id") ? source.get("snapshot-id").asLong() : null;
  }

  private static void copy(Table table, Long snapshotId, String name, Connection duckdb)
      throws SQLException {
    try (java.sql.Statement create = duckdb.createStatement()) {
      create.execute("CREATE TABLE " + name + duckColumns(table.schema().asStruct()));
    }
    List<List<Object>> rows = TableWriter.rows(table, snapshotId, table.schema());
    for (int from = 0; from < rows.size(); from += 500) {
      List<Object> values = new ArrayList<>();
      String marks =
          rows.subList(from, Math.min(rows.size(), from + 500)).stream()
              .map(row -> "(" + marks(row, values) + ")")
              .collect(joining(", "));
      try (PreparedStatement insert =
          duckdb.prepareStatement("INSERT INTO " + name + " VALUES " + marks)) {
        for (int i = 0; i < values.size(); i++) {
          insert.setObject(i + 1, values.get(i));
        }
        insert.execute();
      }
    }
  }

  private static String duckType(Type type) {
    return switch (type.typeId()) {
      case LIST -> duckType(type.asListType().elementType()) + "[]";
      case STRUCT -> "STRUCT" + duckColumns(type.asStructType());
      default -> type.toString();
    };
  }

  private static String duckColumns(Types.StructType struct) {
    return struct.fields().stream()
        .map(column -> '"' + column.name() + "\" " + duckType(column.type()))
        .collect(joining(", ", "(", ")"));
  }

  /** SQL for the values, whose parameters are added to the list. */
  private static String marks(List<?> values, List<Object> parameters) {
    List<String> marks = new ArrayList<>();
    for (Object value : values) {
      if (value instanceof List<?> list) {
        marks.add("[" + marks(list, parameters) + "]");
      } else if (value instanceof Record struct) {
        List<Object> fields = IntStream.range(0, struct.size()).mapToObj(struct::get).toList();
        marks.add("ROW(" + marks(fields, parameters) + ")");
      } else {
        parameters.add(value instanceof ByteBuffer bytes ? ByteBuffers.toByteArray(bytes) : value);
        marks.add("?");
      }
    }
    return String.join(", ", marks);
  }

  /** Has DuckDB write a query's rows. */
  public static synchronized void writeParquet(String query, Path file) {
    try (java.sql.Statement sql = DUCKDB.createStatement()) {
      sql.execute("COPY (" + query + ") TO '" + file.toString().replace("'", "''") + "'");
    } catch (SQLException e) {
      throw new AssertionError(query, e);
    }
  }

  private static BigDecimal exact(Number number) {
    return number instanceof Double || number instanceof Float
        ? new BigDecimal(number.doubleValue())
        : new BigDecimal(number.toString());
  }

  /** The engines differ in the digits of an average, and in how they round a sum of floats. */
  private static BigDecimal rounded(Number number) {
    return new BigDecimal(number.toString()).setScale(6, RoundingMode.HALF_UP);
  }

  /** Numbers are compared by value, since the engines give them different widths. */
  private static List<String> comparable(
      List<List<Object>> rows, Function<Number, BigDecimal> numbers) {
    return rows.stream()
        .map(row -> row.stream().map(value -> comparable(value, numbers)).toList().toString())
        .sorted()
        .toList();
  }

  private static String comparable(Object value, Function<Number, BigDecimal> numbers) {
    if (value instanceof java.sql.Timestamp inArray) {
      return inArray.toLocalDateTime().toString();
    }
    if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
      return numbers.apply(number).stripTrailingZeros().toPlainString();
    }
    if (value instanceof ByteBuffer bytes) {
      return comparable(ByteBuffers.toByteArray(bytes), numbers);
    }
    if (value instanceof Object[] list) {
      return Stream.of(list).map(element -> comparable(element, numbers)).toList().toString();
    }
    if (value instanceof byte[] bytes) {
      return Arrays.toString(bytes);
    }
    if (value instanceof OffsetDateTime time) {
      return time.toInstant().toString();
    }
    return value instanceof String ? "'" + value + "'" : String.valueOf(value);
  }
}
