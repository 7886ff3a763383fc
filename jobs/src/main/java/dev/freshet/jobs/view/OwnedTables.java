package dev.freshet.jobs.view;

import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.planner.statement.StatementException;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** Creates and removes the tables that are Freshet's own, files and all. */
@Internal
public final class OwnedTables {
  /**
   * Set where Freshet chose the table's location, so that all under it can go when the table does.
   */
  private static final String OWNS_LOCATION = ViewProperties.PREFIX + "owns-location";

  private OwnedTables() {}

  static LakeTable create(
      FlinkCatalog catalog,
      ObjectIdentifier name,
      Schema schema,
      PartitionSpec partitioning,
      Map<String, String> properties) {
    boolean isJdbc =
        FlinkCatalogAccess.loader(catalog).toString().contains(JdbcCatalog.class.getName());
    return new LakeTable(
        name,
        catalog,
        create(
            catalog.catalog(),
            FlinkCatalogAccess.identifier(catalog, name.toObjectPath()),
            isJdbc,
            schema,
            partitioning,
            properties));
  }

  /** {@code choosesLocation} is for a catalog that lets a table lie anywhere. */
  public static Table create(
      Catalog catalog,
      TableIdentifier name,
      boolean choosesLocation,
      Schema schema,
      PartitionSpec partitioning,
      Map<String, String> properties) {
    Catalog.TableBuilder builder =
        catalog
            .buildTable(name, schema)
            .withPartitionSpec(partitioning)
            .withProperty(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true")
            // Each open file holds a row group in memory, and a refresh has many open.
            .withProperty(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(16 << 20))
            .withProperty(TableProperties.COMMIT_NUM_RETRIES, "20")
            .withProperty(TableProperties.COMMIT_MIN_RETRY_WAIT_MS, "10")
            .withProperty(TableProperties.COMMIT_MAX_RETRY_WAIT_MS, "1000")
            .withProperties(properties);
    if (choosesLocation) {
      // The default location may hold the files of a renamed table, and a name may not be fit for a
      // path.
      String folder =
          name.name().replaceAll("\\W", "_").replaceFirst("(?<=^.{64}).+", "")
              + "-"
              + UUID.randomUUID().toString().substring(0, 8);
      builder
          .withLocation(
              catalog
                  .buildTable(TableIdentifier.of(name.namespace(), folder), schema)
                  .createTransaction()
                  .table()
                  .location())
          .withProperty(OWNS_LOCATION, "true");
    } else if (name.name().contains("/") || name.name().startsWith(".")) {
      throw new StatementException(
          "This catalog makes a path of a table's name, so the name may not start with a dot or hold a slash.");
    }
    return builder.create();
  }

  public static void purge(Catalog catalog, TableIdentifier name) {
    Table table = catalog.loadTable(name);
    catalog.dropTable(name, true);
    if (table.properties().containsKey(OWNS_LOCATION)
        && table.io() instanceof SupportsPrefixOperations prefixes) {
      prefixes.deletePrefix(table.location() + "/");
    }
  }
}
