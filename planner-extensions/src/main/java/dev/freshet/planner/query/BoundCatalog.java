package dev.freshet.planner.query;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.CatalogView;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.types.DataType;

/**
 * Shows {@link Names} to Flink's planner. Its tables have no keys, since Iceberg enforces none, and
 * take no push-downs, so filters and projections stay in the plan.
 */
final class BoundCatalog extends GenericInMemoryCatalog {
  private final Names names;

  BoundCatalog(String catalog, Names names) {
    super(catalog);
    this.names = names;
  }

  @Override
  public boolean databaseExists(String database) {
    return names.databases(getName()).contains(database);
  }

  @Override
  public List<String> listDatabases() {
    return List.copyOf(names.databases(getName()));
  }

  @Override
  public List<String> listTables(String database) {
    return List.copyOf(names.tableNames(getName(), database));
  }

  @Override
  public boolean tableExists(ObjectPath path) {
    return find(path).isPresent();
  }

  @Override
  public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
    return find(path).orElseThrow(() -> new TableNotExistException(getName(), path));
  }

  private Optional<CatalogBaseTable> find(ObjectPath path) {
    ObjectIdentifier name =
        ObjectIdentifier.of(getName(), path.getDatabaseName(), path.getObjectName());
    return names
        .sqlView(name)
        .map(BoundCatalog::toFlink)
        .or(() -> names.table(name).map(BoundCatalog::toFlink));
  }

  private static CatalogBaseTable toFlink(ViewDefinition.SqlView view) {
    return CatalogView.of(
        org.apache.flink.table.api.Schema.newBuilder()
            .fromFields(view.columns(), view.types().stream().map(DataTypes::of).toList())
            .build(),
        null,
        view.query(),
        view.query(),
        Map.of());
  }

  /** A column that cannot be read keeps its place, and {@link TableNeeds} refuses its use. */
  private static CatalogBaseTable toFlink(ViewDefinition.BaseTable table) {
    DataType row = DataTypes.of(StoredTypes.shownToFlink(table.schema()));
    return CatalogTable.newBuilder()
        .schema(org.apache.flink.table.api.Schema.newBuilder().fromRowDataType(row).build())
        .options(Map.of("connector", PlannedOnly.NAME))
        .build();
  }

  @Override
  public Optional<Factory> getFactory() {
    return Optional.of(new PlannedOnly());
  }

  /** A source that is planned and never run: the engine replaces each scan of it by its own. */
  private static final class PlannedOnly
      implements DynamicTableSourceFactory, ScanTableSource, DataStreamScanProvider {
    static final String NAME = "base-table";

    @Override
    public DynamicTableSource createDynamicTableSource(DynamicTableFactory.Context context) {
      return this;
    }

    @Override
    public String factoryIdentifier() {
      return NAME;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
      return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
      return Set.of();
    }

    @Override
    public ChangelogMode getChangelogMode() {
      return ChangelogMode.insertOnly();
    }

    @Override
    public ScanTableSource.ScanRuntimeProvider getScanRuntimeProvider(
        ScanTableSource.ScanContext context) {
      return this;
    }

    @Override
    public DataStream<RowData> produceDataStream(
        ProviderContext context, StreamExecutionEnvironment env) {
      throw new StatementException(
          "This query needs Flink's own operators, which cannot read a table that has a column of a type such as geometry. Query a materialized view of its other columns.");
    }

    @Override
    public boolean isBounded() {
      return true;
    }

    @Override
    public DynamicTableSource copy() {
      return this;
    }

    @Override
    public String asSummaryString() {
      return NAME;
    }
  }
}
