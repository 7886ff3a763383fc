package dev.freshet.jobs.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.format.IndexDefinition;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/**
 * An index, which is stored as a refreshed view of one table, sorted on its key. Its table lies
 * beside the companion tables, under the UUID of the table that it indexes.
 */
@Internal
public record Index(IndexDefinition definition, View view) {
  private static final String MARK = "_index_";

  /** The table's indexes, the smallest first. */
  public static List<Index> of(LakeTable table) {
    return among(HiddenTables.list(table.iceberg(), table.identifier().namespace()), table);
  }

  /** The same, given the hidden tables of its database. */
  public static List<Index> among(List<TableIdentifier> hidden, LakeTable table) {
    return load(
            hidden,
            table.catalog(),
            table.name(),
            name -> HiddenTables.nameOf(name).startsWith(table.uuid() + MARK))
        .stream()
        .sorted(
            Comparator.<Index>comparingLong(index -> index.view().bytes())
                .thenComparing(index -> index.definition().name()))
        .toList();
  }

  public static List<Index> all(Session session, String catalog) {
    return KnownViews.inEachDatabase(
        session,
        catalog,
        database ->
            find(
                session.requireIcebergCatalog(catalog),
                ObjectIdentifier.of(catalog, database, "any"),
                name -> true));
  }

  /** An index's name is unique in its database. */
  public static Optional<Index> named(FlinkCatalog catalog, ObjectIdentifier index) {
    return find(catalog, index, name -> name.endsWith(suffix(index.getObjectName()))).stream()
        .findAny();
  }

  public static TableIdentifier identifier(LakeTable table, String name) {
    return HiddenTables.locate(
        table.iceberg(), table.identifier().namespace(), table.uuid() + suffix(name));
  }

  /** A user's name may not be fit for a path. */
  private static String suffix(String name) {
    return MARK
        + UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString().replace("-", "").substring(0, 16);
  }

  /** The indexes in the database of {@code beside} whose tables have a wanted name. */
  public static List<Index> find(
      FlinkCatalog catalog, ObjectIdentifier beside, Predicate<String> wanted) {
    Namespace database = FlinkCatalogAccess.identifier(catalog, beside.toObjectPath()).namespace();
    return load(
        HiddenTables.list(FlinkCatalogAccess.uncached(catalog), database), catalog, beside, wanted);
  }

  private static List<Index> load(
      List<TableIdentifier> hidden,
      FlinkCatalog catalog,
      ObjectIdentifier beside,
      Predicate<String> wanted) {
    List<Index> found = new ArrayList<>();
    for (TableIdentifier identifier : hidden) {
      if (identifier.name().contains(MARK) && wanted.test(identifier.name())) {
        LakeTable.load(catalog, beside, identifier).map(Index::from).ifPresent(found::add);
      }
    }
    return found;
  }

  private static Index from(LakeTable stored) {
    ViewProperties properties = ViewProperties.of(stored.table());
    properties.requireKnownVersion();
    IndexDefinition definition =
        Json.read(properties.text(ViewProperties.INDEX).orElseThrow(), IndexDefinition.class);
    ObjectIdentifier name =
        ObjectIdentifier.of(
            stored.name().getCatalogName(), stored.name().getDatabaseName(), definition.name());
    return new Index(
        definition,
        new View(new LakeTable(name, stored.catalog(), stored.identifier(), stored.table())));
  }

  /** Whether it is built, on a snapshot that the table still has. */
  public boolean isUsable(Table base) {
    return view.properties()
        .position()
        .map(position -> position.sources().get(0))
        .filter(at -> at.snapshotId() == null || base.snapshot(at.snapshotId()) != null)
        .isPresent();
  }

  public ViewDefinition.ChosenIndex chosen() {
    return new ViewDefinition.ChosenIndex(
        definition, HiddenTables.nameOf(view.storage().identifier().name()), view.storage().uuid());
  }
}
