package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.jobs.view.OwnedTables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.jdbc.JdbcCatalog;

/**
 * The tables that store a refreshed view's layers. They lie in a namespace below the view's, where
 * {@code SHOW TABLES} does not look, under the view's UUID and their layer's fingerprint.
 */
@Internal
public record Companions(Catalog catalog, Namespace namespace, String viewUuid) {
  static Companions of(Catalog catalog, TableAddress view) {
    return new Companions(
        catalog,
        Namespace.of(
            Stream.concat(view.namespace().stream(), Stream.of("_freshet")).toArray(String[]::new)),
        view.uuid());
  }

  TableIdentifier identifier(String fingerprint) {
    return TableIdentifier.of(namespace, viewUuid + "_" + fingerprint);
  }

  Optional<Table> find(String fingerprint) {
    try {
      return Optional.of(catalog.loadTable(identifier(fingerprint)));
    } catch (NoSuchTableException e) {
      return Optional.empty();
    }
  }

  Table findOrCreate(String fingerprint, Schema schema) {
    try {
      // A JDBC catalog's namespace lasts as long as it has tables, unless it is created.
      if (!(catalog instanceof JdbcCatalog)
          && catalog instanceof SupportsNamespaces namespaces
          && !namespaces.namespaceExists(namespace)) {
        namespaces.createNamespace(namespace);
      }
      return find(fingerprint)
          .orElseGet(
              () ->
                  OwnedTables.create(
                      catalog,
                      identifier(fingerprint),
                      catalog instanceof JdbcCatalog,
                      schema,
                      PartitionSpec.unpartitioned(),
                      Map.of()));
    } catch (org.apache.iceberg.exceptions.AlreadyExistsException byAnotherRefresh) {
      return findOrCreate(fingerprint, schema);
    }
  }

  public static void dropAll(TableAddress view) {
    try (OpenCatalogs catalogs = new OpenCatalogs()) {
      of(catalogs.catalog(view), view).dropAll();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void dropAll() {
    List<TableIdentifier> all;
    try {
      all = catalog.listTables(namespace);
    } catch (NoSuchNamespaceException e) {
      return;
    }
    all.stream()
        .filter(table -> table.name().startsWith(viewUuid))
        .forEach(table -> OwnedTables.purge(catalog, table));
    if (!(catalog instanceof JdbcCatalog)
        && catalog instanceof SupportsNamespaces namespaces
        && namespaces.namespaceExists(namespace)
        && catalog.listTables(namespace).isEmpty()) {
      namespaces.dropNamespace(namespace);
    }
  }
}
