package dev.freshet.e2e.bench;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.StreamSupport;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Writes a small TPC-DS from Trino's generator. Each table that changes has two snapshots: the
 * second lacks a tenth of the first one's rows, and has another tenth.
 */
final class TpcdsTables {
  /** The generator makes two million of these at any scale. References to them are folded. */
  private static final int DEMOGRAPHICS = 19_600;

  private final List<Table> changing = new ArrayList<>();
  final Map<String, Table> tables = new TreeMap<>();

  TpcdsTables(org.apache.iceberg.catalog.Catalog catalog, String database, double scale) {
    for (io.trino.tpcds.Table source : io.trino.tpcds.Table.getBaseTables()) {
      if (source == io.trino.tpcds.Table.DBGEN_VERSION) {
        continue;
      }
      List<Column> columns = List.of(source.getColumns());
      Schema schema =
          new Schema(
              columns.stream()
                  .map(
                      column ->
                          Types.NestedField.optional(
                              column.getPosition() + 1, column.getName(), typeOf(column)))
                  .toList());
      List<RowData> rows =
          StreamSupport.stream(
                  Results.constructResults(
                          source, Session.getDefaultSession().withScale(scale).withTable(source))
                      .spliterator(),
                  false)
              .limit(
                  source == io.trino.tpcds.Table.CUSTOMER_DEMOGRAPHICS
                      ? DEMOGRAPHICS
                      : Long.MAX_VALUE)
              .<RowData>map(
                  row ->
                      GenericRowData.of(
                          columns.stream()
                              .map(column -> valueOf(column, row.get(0).get(column.getPosition())))
                              .toArray()))
              .toList();
      Table table = catalog.createTable(TableIdentifier.of(database, source.getName()), schema);
      tables.put(source.getName(), table);
      if (source.getName().matches(".*_sales|.*_returns|inventory|customer|item")) {
        writeTwoSnapshots(table, rows);
      } else {
        Rig.append(table, rows.stream());
      }
    }
  }

  private void writeTwoSnapshots(Table table, List<RowData> rows) {
    Random random = new Random(rows.size());
    List<List<RowData>> parts = List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    rows.forEach(row -> parts.get(Math.min(2, random.nextInt(10))).add(row));
    List<DataFile> leaving = Rig.write(table, parts.get(0).stream());
    AppendFiles first = table.newAppend();
    leaving.forEach(first::appendFile);
    Rig.write(table, parts.get(2).stream()).forEach(first::appendFile);
    first.commit();
    OverwriteFiles second = table.newOverwrite();
    leaving.forEach(second::deleteFile);
    Rig.write(table, parts.get(1).stream()).forEach(second::addFile);
    second.commit();
    changing.add(table);
  }

  /** Moves each changing table to the other of its two snapshots. */
  void change() {
    for (Table table : changing) {
      table.refresh();
      Snapshot other =
          StreamSupport.stream(table.snapshots().spliterator(), false)
              .filter(snapshot -> !snapshot.equals(table.currentSnapshot()))
              .findAny()
              .orElseThrow();
      table.manageSnapshots().setCurrentSnapshot(other.snapshotId()).commit();
    }
  }

  /** Quantities are decimals, since Flink truncates the average of integers and DuckDB does not. */
  private static Type typeOf(Column column) {
    ColumnType type = column.getType();
    return switch (type.getBase()) {
      case IDENTIFIER -> Types.LongType.get();
      case INTEGER ->
          column.getName().contains("quantity")
              ? Types.DecimalType.of(9, 0)
              : Types.IntegerType.get();
      case DATE -> Types.DateType.get();
      case DECIMAL ->
          Types.DecimalType.of(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
      case CHAR, VARCHAR, TIME -> Types.StringType.get();
    };
  }

  private static @Nullable Object valueOf(Column column, @Nullable String text) {
    if (text == null) {
      return null;
    }
    Type type = typeOf(column);
    if (type instanceof Types.DecimalType decimal) {
      return DecimalData.fromBigDecimal(new BigDecimal(text), decimal.precision(), decimal.scale());
    }
    if (column.getName().endsWith("_cdemo_sk")) {
      return Long.parseLong(text) % DEMOGRAPHICS + 1;
    }
    return switch (type.typeId()) {
      case LONG -> Long.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case DATE -> Integer.valueOf((int) LocalDate.parse(text).toEpochDay());
      default -> StringData.fromString(text);
    };
  }
}
