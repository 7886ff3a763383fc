package dev.freshet.jobs.session;

import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.FunctionCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.UnresolvedIdentifier;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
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
      config.set(DeploymentOptions.TARGET, "local").set(DeploymentOptions.ATTACHED, true);
    }
    return new Session(catalogs, functions, config);
  }

  public Cluster cluster() {
    return new Cluster(config);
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
    return icebergCatalog(name.getCatalogName()).flatMap(catalog -> LakeTable.load(catalog, name, FlinkCatalogAccess.identifier(catalog, name.toObjectPath()))); }

public LakeTable table(List<String> name) { ObjectIdentifier identifier = qualify(name); requireIcebergCatalog(identifier.getCatalogName());
return findTable(identifier).orElseThrow(() -> new StatementException("Table " + LakeTable.label(identifier) + " does not exist.")); }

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

  /** The views of the current database, by name. */
  public List<View> currentViews() {
    return views(catalogs.getCurrentCatalog(), catalogs.getCurrentDatabase());
  }

  public List<View> views(String catalog, String database) {
    return icebergCatalog(catalog).stream()
        .flatMap(iceberg -> tableNames(iceberg, database).stream())
        .sorted()
        .flatMap(
            table ->
                findTable(ObjectIdentifier.of(catalog, database, table)).flatMap(View::of).stream())
        .toList();
  }

  public List<View> views(String catalog) {
    return icebergCatalog(catalog).stream()
        .flatMap(iceberg -> iceberg.listDatabases().stream())
        .flatMap(database -> views(catalog, database).stream())
        .toList();
  }

  private static List<String> tableNames(FlinkCatalog catalog, String database) {
    try {
      return catalog
          .catalog()
          .listTables(
              FlinkCatalogAccess.identifier(catalog, new ObjectPath(database, "any")).namespace())
          .stream()
          .map(TableIdentifier::name)
          .toList();
    } catch (NoSuchNamespaceException e) {
      return List.of();
    }
  }
}
