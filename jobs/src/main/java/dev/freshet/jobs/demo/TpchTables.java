package dev.freshet.jobs.demo;

import dev.freshet.connectors.write.ViewFiles;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Writes TPC-H tables from Trino's generator. Orders and line items are in date order, one file for
 * each month, as they would arrive. Comments come from a smaller pool of text than the standard's.
 */
@Internal
public final class TpchTables {
  private static final Map<String, String> DATE_COLUMNS =
      Map.of("orders", "o_orderdate", "lineitem", "l_shipdate");

  private final double scale;
  private final boolean inDateOrder;
  private final Distributions distributions = Distributions.getDefaultDistributions();
  private final TextPool text = new TextPool(4 << 20, distributions);

  public TpchTables(double scale) {
    this(scale, true);
  }

  /** Otherwise all rows are in the order of their keys, as the generator gives them. */
  public TpchTables(double scale, boolean inDateOrder) {
    this.inDateOrder = inDateOrder;
    this.scale = scale;
  }

  /** Creates the tables of the given names, and fills each in one commit. */
  public void write(Catalog catalog, Namespace namespace, String... names) {
    Arrays.stream(names)
        .parallel()
        .forEach(
            name -> {
              TableIdentifier identifier = TableIdentifier.of(namespace, name);
              switch (name) {
                case "customer" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.CUSTOMER,
                        new CustomerGenerator(scale, 1, 1, distributions, text));
                case "orders" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.ORDERS,
                        new OrderGenerator(scale, 1, 1, distributions, text));
                case "lineitem" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.LINE_ITEM,
                        new LineItemGenerator(scale, 1, 1, distributions, text));
                case "part" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.PART,
                        new PartGenerator(scale, 1, 1, distributions, text));
                case "partsupp" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.PART_SUPPLIER,
                        new PartSupplierGenerator(scale, 1, 1, text));
                case "supplier" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.SUPPLIER,
                        new SupplierGenerator(scale, 1, 1, distributions, text));
                case "nation" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.NATION,
                        new NationGenerator(distributions, text));
                case "region" ->
                    write(
                        catalog,
                        identifier,
                        TpchTable.REGION,
                        new RegionGenerator(distributions, text));
                default -> throw new IllegalArgumentException("TPC-H has no table " + name);
              }
            });
  }

  private <E extends TpchEntity> void write(
      Catalog catalog, TableIdentifier identifier, TpchTable<E> source, Iterable<E> entities) {
    List<TpchColumn<E>> columns = source.getColumns();
    Schema schema =
        new Schema(
            IntStream.range(0, columns.size())
                .mapToObj(
                    i ->
                        Types.NestedField.optional(
                            i + 1, columns.get(i).getColumnName(), typeOf(columns.get(i))))
                .toList());
    Table table = catalog.createTable(identifier, schema);
    AppendFiles append = table.newAppend();
    Stream<RowData> rows =
        StreamSupport.stream(entities.spliterator(), false)
            .map(
                entity ->
                    GenericRowData.of(
                        columns.stream().map(column -> valueOf(column, entity)).toArray()));
    try (ViewFiles files =
        new ViewFiles(
            table, schema, table.spec(), false, part -> append.appendFile(part.dataFile(table)))) {
      String date = DATE_COLUMNS.get(identifier.name());
      if (date == null || !inDateOrder) {
        rows.forEach(row -> files.write(row, 1));
        files.finishFile();
      } else {
        writeByMonth(rows, schema, schema.findField(date).fieldId() - 1, files);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    append.commit();
  }

  /** Sorts through one temporary file for each month, so that any scale fits in memory. */
  private static void writeByMonth(
      Stream<RowData> rows, Schema schema, int dateColumn, ViewFiles files) throws IOException {
    RowCodec codec =
        new RowCodec(Layout.of(FlinkSchemaUtil.convert(schema), List.of(dateColumn), List.of()));
    Path folder = Files.createTempDirectory("freshet-tpch");
    try {
      Map<YearMonth, OutputStream> months = new TreeMap<>();
      ByteSink encoded = new ByteSink();
      ByteSink sized = new ByteSink();
      for (Iterator<RowData> all = rows.iterator(); all.hasNext(); ) {
        RowData row = all.next();
        YearMonth month = YearMonth.from(LocalDate.ofEpochDay(row.getInt(dateColumn)));
        if (!months.containsKey(month)) {
          months.put(
              month,
              new BufferedOutputStream(Files.newOutputStream(folder.resolve(month.toString()))));
        }
        codec.encode(row, encoded.clear());
        sized.clear().putSized(encoded.toArray());
        months.get(month).write(sized.array(), 0, sized.size());
      }
      for (Map.Entry<YearMonth, OutputStream> month : months.entrySet()) {
        month.getValue().close();
        List<byte[]> sorted = new ArrayList<>();
        for (ByteSource in =
                new ByteSource(Files.readAllBytes(folder.resolve(month.getKey().toString())));
            in.hasMore(); ) {
          sorted.add(in.getSized());
        }
        sorted.sort(Arrays::compareUnsigned);
        sorted.forEach(row -> files.write(codec.decode(row), 1));
        files.finishFile();
      }
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
  }

  private static Type typeOf(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> Types.LongType.get();
      case INTEGER -> Types.IntegerType.get();
      case DATE -> Types.DateType.get();
      case DOUBLE -> Types.DecimalType.of(15, 2);
      case VARCHAR -> Types.StringType.get();
    };
  }

  private static <E extends TpchEntity> Object valueOf(TpchColumn<E> column, E entity) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> column.getIdentifier(entity);
      case INTEGER -> column.getInteger(entity);
      case DATE -> column.getDate(entity);
      case DOUBLE ->
          DecimalData.fromUnscaledLong(Math.round(column.getDouble(entity) * 100), 15, 2);
      case VARCHAR -> StringData.fromString(column.getString(entity));
    };
  }
}
