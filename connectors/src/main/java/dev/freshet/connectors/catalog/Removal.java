package dev.freshet.connectors.catalog;

import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewProperties;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * What is left to remove once a table's name is gone, or if it never gets one. It is noted among
 * its database's properties beforehand, so that a later process can finish it after a crash.
 *
 * @param name the table's
 * @param location the table's
 * @param ownsLocation whether all under the location is the table's
 * @param failedToFinish whether the table is gone, and the catalog has refused to drop a hidden one
 */
@Internal
public record Removal(
    String uuid, String name, String location, boolean ownsLocation, boolean failedToFinish) {
  private static DatabaseNotes notes(Catalog catalog, Namespace database) {
    return new DatabaseNotes(catalog, database, ViewProperties.PREFIX + "removing.");
  }

  static Removal begin(Catalog catalog, TableIdentifier name, Table table, boolean ownsLocation) {
    Removal removal =
        new Removal(table.uuid().toString(), name.name(), table.location(), ownsLocation, false);
    notes(catalog, HiddenTables.databaseOf(name.namespace()))
        .put(removal.uuid, Json.write(removal));
    return removal;
  }

  /** Those that were begun, whether or not their tables were then dropped. */
  public static List<Removal> unfinished(Catalog catalog, Namespace database) {
    return notes(catalog, database).read().values().stream()
        .map(json -> Json.read(json, Removal.class))
        .toList();
  }

  /** Whether this is of a table that lives on. One that was being created had no UUID yet. */
  public boolean isOf(Table table) {
    return table.uuid().toString().equals(uuid)
        || (ownsLocation && table.location().equals(location));
  }

  /** Removes the table's hidden tables and its folder. */
  public void finish(Catalog catalog, Namespace database) {
    try {
      HiddenTables.drop(catalog, database, uuid);
    } catch (CatalogFault.Explained refused) {
      notes(catalog, database)
          .put(uuid, Json.write(new Removal(uuid, name, location, ownsLocation, true)));
      throw refused;
    }
    if (ownsLocation) {
      OwnedTables.deleteFolder(
          OwnedTables.unsaved(catalog, database, uuid.replace("-", "")).io(), location);
    }
    forget(catalog, database);
  }

  public void forget(Catalog catalog, Namespace database) {
    notes(catalog, database).remove(uuid);
  }
}
