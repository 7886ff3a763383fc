package dev.freshet.connectors.catalog;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;

/** Where a task finds a table, and which table it must be. */
@Internal
public record TableAddress(CatalogLoader catalog, List<String> namespace, String name, String uuid)
    implements Serializable {
  public static TableAddress of(CatalogLoader catalog, TableIdentifier identifier, String uuid) {
    return new TableAddress(
        catalog, List.of(identifier.namespace().levels()), identifier.name(), uuid);
  }

  public TableIdentifier identifier() {
    return TableIdentifier.of(Namespace.of(namespace.toArray(String[]::new)), name);
  }

  @Override
  public String toString() {
    return identifier().toString();
  }
}
