package dev.freshet.jobs.session;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.operators.route.ViewFailure;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.Table;

/** A materialized view: its table, and the definition that the table holds. */
@Internal
public record View(LakeTable storage, ViewDefinition definition) {
  public static Optional<View> of(LakeTable table) {
    ViewProperties properties = ViewProperties.of(table.table());
    return properties.isView()
        ? Optional.of(new View(table, properties.definition()))
        : Optional.empty();
  }

  public Table table() {
    return storage.table();
  }

  /** As of the table's last refresh from the catalog. */
  public ViewProperties properties() {
    return ViewProperties.of(table());
  }

  /** The base tables as they are now, in the definition's order. */
  public List<LakeTable> baseTables(Session session) {
    return definition.tables().stream()
        .map(
            base -> {
              // The view's own catalog may have another name in this session.
              String catalog =
                  base.catalog().equals(definition.catalog())
                      ? storage.name().getCatalogName()
                      : base.catalog();
              ObjectIdentifier name = ObjectIdentifier.of(catalog, base.database(), base.name());
              session.requireIcebergCatalog(catalog);
              LakeTable table =
                  session
                      .findTable(name)
                      .orElseThrow(
                          () ->
                              new ViewFailure(
                                  "table " + LakeTable.label(name) + " no longer exists"));
              if (!table.uuid().equals(base.uuid())) {
                throw OpenCatalogs.replaced(table);
              }
              return table;
            })
        .toList();
  }

  public SourceState sourceState(LakeTable base) {
    String catalog = base.name().getCatalogName();
    return SourceState.unread(
        catalog.equals(storage.name().getCatalogName()) ? null : catalog, base.address());
  }

  public Position positionOf(List<LakeTable> bases) {
    return new Position(
        bases.stream().map(base -> sourceState(base).at(base.table().currentSnapshot())).toList());
  }

  /** Whether its rows are its query's result at the position. */
  public boolean isAt(Position position) {
    return properties().position().equals(Optional.of(position))
        && ViewProperties.isIntact(table());
  }

  public boolean isContinuous() {
    return properties().refreshMode().isEmpty();
  }

  @Override
  public String toString() {
    return storage.toString();
  }
}
