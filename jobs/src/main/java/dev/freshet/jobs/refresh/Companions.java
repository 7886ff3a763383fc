package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.TableAddress;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;

/**
 * The tables that store a refreshed view's layers, under the view's UUID and their layer's
 * fingerprint.
 */
record Companions(Catalog catalog, TableAddress view) {
  TableIdentifier identifier(String fingerprint) {
    return TableIdentifier.of(
        HiddenTables.below(view.identifier().namespace()), view.uuid() + "_" + fingerprint);
  }

  Optional<Table> find(String fingerprint) {
    try {
      return Optional.of(catalog.loadTable(identifier(fingerprint)));
    } catch (NoSuchTableException e) {
      return Optional.empty();
    }
  }

  Table create(String fingerprint, Schema schema) {
    try {
      return HiddenTables.create(
          catalog, identifier(fingerprint), schema, SortOrder.unsorted(), Map.of());
    } catch (org.apache.iceberg.exceptions.AlreadyExistsException byAnotherRefresh) {
      return find(fingerprint).orElseGet(() -> create(fingerprint, schema));
    }
  }
}
