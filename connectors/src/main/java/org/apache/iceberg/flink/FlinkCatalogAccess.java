package org.apache.iceberg.flink;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.iceberg.CachingCatalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.common.DynFields;

/** Leans on two package-private methods and a private field of Iceberg's {@link FlinkCatalog}. */
@Internal
public final class FlinkCatalogAccess {
  private FlinkCatalogAccess() {}

  public static CatalogLoader loader(FlinkCatalog catalog) {
    return catalog.getCatalogLoader();
  }

  public static TableIdentifier identifier(FlinkCatalog catalog, ObjectPath path) {
    return catalog.toIdentifier(path);
  }

  /** The catalog behind Flink's cache of tables, which would hide other processes' changes. */
  public static org.apache.iceberg.catalog.Catalog uncached(FlinkCatalog catalog) {
    return catalog.catalog() instanceof CachingCatalog cache
        ? DynFields.builder()
            .hiddenImpl(CachingCatalog.class, "catalog")
            .<org.apache.iceberg.catalog.Catalog>build(cache)
            .get()
        : catalog.catalog();
  }
}
