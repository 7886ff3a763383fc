package dev.freshet.connectors.catalog;

import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewProperties;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.util.PropertyUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is left to remove once a table's name is gone, or if it never gets one. It is noted among
 * its database's properties beforehand, so that a later process can finish it after a crash.
 *
 * @param location the table's
 * @param ownsLocation whether all under the location is the table's
 */
@Internal
public record Removal(String uuid, String location, boolean ownsLocation) {
  private static final Logger LOG = LoggerFactory.getLogger(Removal.class);
  private static final String KEY = ViewProperties.PREFIX + "removing.";

  static Removal begin(Catalog catalog, Namespace database, Table table) {
    return begin(catalog, database, table, OwnedTables.ownsLocation(table));
  }

  static Removal begin(Catalog catalog, Namespace database, Table table, boolean ownsLocation) {
    Removal removal = new Removal(table.uuid().toString(), table.location(), ownsLocation);
    // The REST client asks a collection whether it holds null, which those of Map.of refuse.
    Map<String, String> note = Collections.singletonMap(KEY + removal.uuid, Json.write(removal));
    withNotes(catalog, notes -> notes.setProperties(database, note));
    return removal;
  }

  /** Those that were begun, whether or not their tables were then dropped. */
  public static List<Removal> unfinished(Catalog catalog, Namespace database) {
    List<Removal> found = new ArrayList<>();
    withNotes(
        catalog,
        notes ->
            PropertyUtil.propertiesWithPrefix(notes.loadNamespaceMetadata(database), KEY)
                .values()
                .forEach(json -> found.add(Json.read(json, Removal.class))));
    return found;
  }

  /** Whether this is of a table that lives on. One that was being created had no UUID yet. */
  public boolean isOf(Table table) {
    return table.uuid().toString().equals(uuid)
        || (ownsLocation && table.location().equals(location));
  }

  /** Removes the table's hidden tables and its folder. */
  public void finish(Catalog catalog, Namespace database) {
    HiddenTables.drop(catalog, database, uuid);
    if (ownsLocation) {
      OwnedTables.deleteFolder(OwnedTables.unsaved(catalog, database, uuid).io(), location);
    }
    forget(catalog, database);
  }

  public void forget(Catalog catalog, Namespace database) {
    withNotes(
        catalog, notes -> notes.removeProperties(database, Collections.singleton(KEY + uuid)));
  }

  /** Without notes a removal still works, but is not finished after a crash. */
  private static void withNotes(Catalog catalog, Consumer<SupportsNamespaces> action) {
    try {
      if (catalog instanceof SupportsNamespaces notes) {
        action.accept(notes);
      }
    } catch (UnsupportedOperationException | ForbiddenException | NoSuchNamespaceException e) {
      LOG.debug("Catalog {} keeps no notes for Freshet", catalog.name(), e);
    } catch (RESTException e) {
      LOG.warn("Catalog {} refused a note of Freshet's", catalog.name(), e);
    }
  }
}
