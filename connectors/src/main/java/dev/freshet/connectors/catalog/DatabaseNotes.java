package dev.freshet.connectors.catalog;

import java.util.Collections;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.util.PropertyUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Properties of a database that Freshet can do without. A catalog that keeps none, or a user who
 * may not set them, is no error.
 *
 * @param prefix of the properties' keys
 */
@Internal
public record DatabaseNotes(Catalog catalog, Namespace database, String prefix) {
  private static final Logger LOG = LoggerFactory.getLogger(DatabaseNotes.class);

  public Map<String, String> read() {
    return orElse(
        Map.of(),
        notes -> PropertyUtil.propertiesWithPrefix(notes.loadNamespaceMetadata(database), prefix));
  }

  // The REST client asks a collection whether it holds null, which those of Map.of refuse.
  public void put(String key, String value) {
    orElse(
        false,
        notes -> notes.setProperties(database, Collections.singletonMap(prefix + key, value)));
  }

  public void remove(String key) {
    orElse(false, notes -> notes.removeProperties(database, Collections.singleton(prefix + key)));
  }

  private <T> T orElse(T fallback, Function<SupportsNamespaces, T> action) {
    try {
      return new CatalogSupport(catalog).keepsNotes()
          ? action.apply((SupportsNamespaces) catalog)
          : fallback;
    } catch (RuntimeException e) {
      if (!(e instanceof NoSuchNamespaceException
          || e instanceof RESTException
          || CatalogFault.isRefusal(e))) {
        throw e;
      }
      LOG.info("Database {} keeps no notes for Freshet: {}", database, e.toString());
      return fallback;
    }
  }
}
