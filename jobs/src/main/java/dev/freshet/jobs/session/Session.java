package dev.freshet.jobs.session;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.ViewMarks;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.statement.StatementException;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.FunctionCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.UnresolvedIdentifier;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/** What a statement runs in: a session's catalogs, functions and whole configuration. */
@Internal
public record Session(CatalogManager catalogs, FunctionCatalog functions, Configuration config) {
  public static Session of(
      CatalogManager catalogs, FunctionCatalog functions, TableConfig tableConfig) {
    Configuration config = Configuration.fromMap(tableConfig.getRootConfiguration().toMap());
    config.addAll(tableConfig.getConfiguration());
    if (config.getOptional(DeploymentOptions.TARGET).orElse("local").equals("local")) {
      config
          .set(DeploymentOptions.TARGET, "local")
          .setString(DeploymentOptions.ATTACHED.key(), "true");
    }
    return new Session(catalogs, functions, config);
  }

  /** It leans on the classes behind the interface. */
  public static Session of(TableEnvironment tables) {
    TableEnvironmentImpl environment = (TableEnvironmentImpl) tables;
    return of(
        environment.getCatalogManager(),
        ((PlannerBase) environment.getPlanner()).functionCatalog(),
        tables.getConfig());
  }

  /** Flink's settings that change what a query means. */
  public Map<String, String> meaning() {
    return meaningOf(config);
  }

  public static Map<String, String> meaningOf(Configuration config) {
    String zone = config.get(TableConfigOptions.LOCAL_TIME_ZONE);
    return Map.of(
        TableConfigOptions.LOCAL_TIME_ZONE.key(),
        zone.equals("default") ? ZoneId.systemDefault().getId() : zone,
        ExecutionConfigOptions.TABLE_EXEC_LEGACY_CAST_BEHAVIOUR.key(),
        config.get(ExecutionConfigOptions.TABLE_EXEC_LEGACY_CAST_BEHAVIOUR).name());
  }

  public ZoneId zone() {
    return ZoneId.of(requireNonNull(meaning().get(TableConfigOptions.LOCAL_TIME_ZONE.key())));
  }

  public Cluster cluster() {
    return ViewService.get().cluster(config);
  }

  public ObjectIdentifier qualify(List<String> name) {
    return catalogs.qualifyIdentifier(UnresolvedIdentifier.of(name));
  }

  public Optional<FlinkCatalog> icebergCatalog(String name) {
    return catalogs
        .getCatalog(name)
        .filter(FlinkCatalog.class::isInstance)
        .map(FlinkCatalog.class::cast);
  }

  public FlinkCatalog requireIcebergCatalog(String name) {
    return icebergCatalog(name)
        .orElseThrow(
            () ->
                new StatementException(
                    catalogs.getCatalog(name).isEmpty()
                        ? "Catalog " + name + " does not exist."
                        : "Catalog "
                            + name
                            + " is not an Iceberg catalog. Make one with CREATE CATALOG ... WITH ('type' = 'iceberg', ...)."));
  }

  /** Empty if the name is not that of a table in an Iceberg catalog. */
  public Optional<LakeTable> findTable(ObjectIdentifier name) {
    return icebergCatalog(name.getCatalogName())
        .flatMap(
            catalog ->
                LakeTable.load(
                    catalog, name, FlinkCatalogAccess.identifier(catalog, name.toObjectPath())));
  }

  /** The table that a view is bound to, under the name that it has now. */
  public Optional<LakeTable> findBound(ViewDefinition.BaseTable base, String catalog) {
    return base.names().stream()
        .flatMap(name -> findTable(ObjectIdentifier.of(catalog, base.database(), name)).stream())
        .filter(table -> table.uuid().equals(base.uuid()))
        .findFirst();
  }

  public LakeTable bound(ViewDefinition.BaseTable base, String catalog) {
    requireIcebergCatalog(catalog);
    ObjectIdentifier name = ObjectIdentifier.of(catalog, base.database(), base.names().get(0));
    return findBound(base, catalog)
        .orElseThrow(
            () ->
                findTable(name).isPresent()
                    ? OpenCatalogs.replaced(LakeTable.label(name))
                    : new ViewFailure("table " + LakeTable.label(name) + " no longer exists"));
  }

  public LakeTable table(List<String> name) {
    ObjectIdentifier identifier = qualify(name);
    requireIcebergCatalog(identifier.getCatalogName());
    return findTable(identifier)
        .orElseThrow(
            () ->
                new StatementException(
                    "Table " + LakeTable.label(identifier) + " does not exist."));
  }

  public View view(List<String> name) {
    ObjectIdentifier identifier = qualify(name);
    LakeTable table =
        findTable(identifier)
            .orElseThrow(
                () ->
                    new StatementException(
                        "Materialized view " + LakeTable.label(identifier) + " does not exist."));
    return View.of(table)
        .orElseThrow(() -> new StatementException(table + " is a table, not a materialized view."));
  }

  /** A catalog as Iceberg has it, without Flink's cache. */
  public Catalog iceberg(String catalog) {
    return FlinkCatalogAccess.uncached(requireIcebergCatalog(catalog));
  }

  public ViewMarks marks(String catalog, String database) {
    return new ViewMarks(iceberg(catalog), namespace(catalog, database));
  }

  /** Those of the table's database. */
  public ViewMarks marks(ObjectIdentifier table) {
    return marks(table.getCatalogName(), table.getDatabaseName());
  }

  public Namespace namespace(String catalog, String database) {
    return FlinkCatalogAccess.identifier(
            requireIcebergCatalog(catalog), new ObjectPath(database, "any"))
        .namespace();
  }
}
