package dev.freshet.connectors.catalog;

import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.operators.expression.ViewFailure;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.io.FileIO;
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

  /** Such a catalog lets a table lie anywhere. */
  public static boolean isJdbc(Catalog catalog) {
    return catalog instanceof JdbcCatalog;
  }

  /** Where Freshet chooses the folder, it is named and placed as for a table {@code like}. */
  public static Table create(
      Catalog catalog,
      TableIdentifier name,
      TableIdentifier like,
      Schema schema,
      PartitionSpec partitioning,
      SortOrder order,
      Map<String, String> properties) {
    Catalog.TableBuilder builder =
        catalog
            .buildTable(name, schema)
            .withPartitionSpec(partitioning)
            .withSortOrder(order)
            .withProperty(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true")
            .withProperty(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, "20")
            .withProperty(TableProperties.MANIFEST_MIN_MERGE_COUNT, "4")
            // Each open file holds a row group in memory, and a refresh has many open.
            .withProperty(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(16 << 20))
            .withProperty(TableProperties.COMMIT_NUM_RETRIES, "20")
            .withProperty(TableProperties.COMMIT_MIN_RETRY_WAIT_MS, "10")
            .withProperty(TableProperties.COMMIT_MAX_RETRY_WAIT_MS, "1000")
            .withProperties(properties);
    if (isJdbc(catalog)) {
      // The default location may hold the files of a renamed table, and a name may not be fit for a
      // path.
      String folder =
          like.name().replaceAll("\\W", "_").replaceFirst("(?<=^.{64}).+", "")
              + "-"
              + UUID.randomUUID().toString().substring(0, 8);
      Table place = unsaved(catalog, like.namespace(), folder);
      // The catalog writes the first metadata file before it enters the name, or finds it taken.
      Namespace database = HiddenTables.databaseOf(like.namespace());
      Removal unlessEntered = Removal.begin(catalog, database, place, true);
      try {
        Table table =
            builder.withLocation(place.location()).withProperty(OWNS_LOCATION, "true").create();
        unlessEntered.forget(catalog, database);
        return table;
      } catch (AlreadyExistsException overtaken) {
        unlessEntered.finish(catalog, database);
        throw overtaken;
      }
    } else if (name.name().contains("/") || name.name().startsWith(".")) {
      throw new ViewFailure(
          "This catalog makes a path of a table's name, so the name may not start with a dot or hold a slash.");
    }
    return builder.create();
  }

  static void deleteFolder(FileIO io, String location) {
    if (io instanceof SupportsPrefixOperations files) {
      files.deletePrefix(location + "/");
    }
  }

  /** A table that is never committed, for the location and the files that the catalog gives it. */
  static Table unsaved(Catalog catalog, Namespace database, String name) {
    return catalog
        .buildTable(TableIdentifier.of(database, name), new Schema())
        .createTransaction()
        .table();
  }

  /** Whether no other table can have files under this one's location. */
  public static boolean ownsLocation(Table table) {
    return table.properties().containsKey(OWNS_LOCATION);
  }

  /** Removes the table's folder when run, by when the table may be gone. Empty if it owns none. */
  public static Optional<Runnable> removalOfFiles(Table table) {
    FileIO io = table.io();
    String location = table.location();
    return ownsLocation(table) ? Optional.of(() -> deleteFolder(io, location)) : Optional.empty();
  }

  public static void purge(Catalog catalog, TableIdentifier name) {
    drop(catalog, name).finish(catalog, HiddenTables.databaseOf(name.namespace()));
  }

  /** Takes the table out of the catalog. The caller finishes the removal. */
  public static Removal drop(Catalog catalog, TableIdentifier name) {
    Removal removal =
        Removal.begin(catalog, HiddenTables.databaseOf(name.namespace()), catalog.loadTable(name));
    catalog.dropTable(name, true);
    return removal;
  }

  /**
   * Gives one table's name to another, and drops the first. In a JDBC catalog the name is never
   * missing, but the successor has both names for a moment. In others the first steps {@link
   * #aside}.
   */
  public static Removal replace(Catalog catalog, TableIdentifier name, TableIdentifier successor) {
    if (!isJdbc(catalog)) {
      catalog.renameTable(name, aside(successor));
      catalog.renameTable(successor, name);
      return drop(catalog, aside(successor));
    }
    Table old = catalog.loadTable(name);
    Removal removal = Removal.begin(catalog, name.namespace(), old);
    TableMetadata next = ((HasTableOperations) catalog.loadTable(successor)).operations().current();
    TableOperations pointer = ((HasTableOperations) old).operations();
    pointer.commit(pointer.current(), next);
    catalog.dropTable(successor, false);
    return removal;
  }

  public static TableIdentifier aside(TableIdentifier successor) {
    return TableIdentifier.of(successor.namespace(), successor.name() + "_old");
  }
}
