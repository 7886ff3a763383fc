package org.apache.iceberg.flink;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.iceberg.catalog.TableIdentifier;

/** Leans on two package-private methods of Iceberg's {@link FlinkCatalog}. */
@Internal
public final class FlinkCatalogAccess {
  private FlinkCatalogAccess() {}

  public static CatalogLoader loader(FlinkCatalog catalog) {
    return catalog.getCatalogLoader();
  }

  public static TableIdentifier identifier(FlinkCatalog catalog, ObjectPath path) {
    return catalog.toIdentifier(path);
  }
}
