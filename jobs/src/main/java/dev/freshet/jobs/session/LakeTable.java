package dev.freshet.jobs.session;

import dev.freshet.connectors.catalog.TableAddress;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/** An Iceberg table, as a session names it. */
@Internal
public record LakeTable(ObjectIdentifier name, FlinkCatalog catalog, Table table) {
  static Optional<LakeTable> load(FlinkCatalog catalog, ObjectIdentifier name) {
    TableIdentifier identifier = FlinkCatalogAccess.identifier(catalog, name.toObjectPath());
    catalog.catalog().invalidateTable(identifier);
    try {
      return Optional.of(new LakeTable(name, catalog, catalog.catalog().loadTable(identifier)));
    } catch (NoSuchTableException e) {
      return Optional.empty();
    }
  }

  /** How messages name a table or a view. */
  public static String label(ObjectIdentifier name) {
    return name.getDatabaseName() + "." + name.getObjectName();
  }

  public TableIdentifier identifier() {
    return FlinkCatalogAccess.identifier(catalog, name.toObjectPath());
  }

  public String uuid() {
    return table.uuid().toString();
  }

  public TableAddress address() {
    return TableAddress.of(FlinkCatalogAccess.loader(catalog), identifier(), uuid());
  }

  @Override
  public String toString() {
    return label(name);
  }
}
