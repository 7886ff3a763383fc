package dev.freshet.connectors.catalog;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;

/**
 * Freshet's tables that {@code SHOW TABLES} does not list. They lie in a namespace below their
 * database.
 */
@Internal
public final class HiddenTables {
  private HiddenTables() {}

  public static Namespace below(Namespace database) {
    return Namespace.of(
        Stream.concat(Arrays.stream(database.levels()), Stream.of("_freshet"))
            .toArray(String[]::new));
  }

  public static List<TableIdentifier> list(Catalog catalog, Namespace database) {
    try {
      return catalog.listTables(below(database));
    } catch (NoSuchNamespaceException e) {
      return List.of();
    }
  }

  public static Table create(
      Catalog catalog,
      TableIdentifier name,
      Schema schema,
      SortOrder order,
      Map<String, String> properties) {
    if (catalog instanceof SupportsNamespaces namespaces && !keepsNamespacesItself(catalog)) {
      for (int depth = 1; depth <= name.namespace().length(); depth++) {
        Namespace level = Namespace.of(Arrays.copyOf(name.namespace().levels(), depth));
        if (!namespaces.namespaceExists(level)) {
          namespaces.createNamespace(level);
        }
      }
    }
    return OwnedTables.create(
        catalog, name, schema, PartitionSpec.unpartitioned(), order, properties);
  }

  /** Drops those whose names start so, and their namespace with its last table. */
  public static void drop(Catalog catalog, Namespace database, String prefix) {
    list(catalog, database).stream()
        .filter(table -> table.name().startsWith(prefix))
        .forEach(table -> OwnedTables.purge(catalog, table));
    if (catalog instanceof SupportsNamespaces namespaces
        && !keepsNamespacesItself(catalog)
        && namespaces.namespaceExists(below(database))
        && list(catalog, database).isEmpty()) {
      namespaces.dropNamespace(below(database));
    }
  }

  /** A JDBC catalog's namespace lasts as long as it has tables, unless it is created. */
  private static boolean keepsNamespacesItself(Catalog catalog) {
    return OwnedTables.isJdbc(catalog);
  }
}
