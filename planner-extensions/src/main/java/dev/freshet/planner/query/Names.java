package dev.freshet.planner.query;

import dev.freshet.connectors.format.ViewDefinition;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * Where the names in a view's query are looked up: in a session at first, in its definition later.
 */
@Internal
public interface Names {
  Set<String> catalogs();

  Set<String> databases(String catalog);

  /** With the SQL views. */
  Set<String> tableNames(String catalog, String database);

  Optional<ViewDefinition.BaseTable> table(ObjectIdentifier name);

  Optional<ViewDefinition.SqlView> sqlView(ObjectIdentifier name);

  Set<String> functionNames();

  /** The class of a user's function. */
  Optional<String> function(String name);

  static Names of(ViewDefinition definition) {
    return new Names() {
      @Override
      public Set<String> catalogs() {
        return allDatabases().map(database -> database.get(0)).collect(Collectors.toSet());
      }

      @Override
      public Set<String> databases(String catalog) {
        return allDatabases()
            .filter(database -> database.get(0).equals(catalog))
            .map(database -> database.get(1))
            .collect(Collectors.toSet());
      }

      private Stream<List<String>> allDatabases() {
        return Stream.of(
                Stream.of(List.of(definition.currentCatalog(), definition.currentDatabase())),
                definition.tables().stream()
                    .map(table -> List.of(table.catalog(), table.database())),
                definition.sqlViews().stream()
                    .map(view -> List.of(view.catalog(), view.database())))
            .flatMap(names -> names);
      }

      @Override
      public Set<String> tableNames(String catalog, String database) {
        return Stream.concat(
                definition.tables().stream().map(ViewDefinition.BaseTable::identifier),
                definition.sqlViews().stream()
                    .map(view -> ObjectIdentifier.of(view.catalog(), view.database(), view.name())))
            .filter(
                name ->
                    name.getCatalogName().equals(catalog)
                        && name.getDatabaseName().equals(database))
            .map(ObjectIdentifier::getObjectName)
            .collect(Collectors.toSet());
      }

      @Override
      public Set<String> functionNames() {
        return definition.functions().keySet();
      }

      @Override
      public Optional<ViewDefinition.BaseTable> table(ObjectIdentifier name) {
        return definition.tables().stream()
            .filter(table -> table.identifier().equals(name))
            .findAny();
      }

      @Override
      public Optional<ViewDefinition.SqlView> sqlView(ObjectIdentifier name) {
        return definition.sqlViews().stream()
            .filter(
                view ->
                    ObjectIdentifier.of(view.catalog(), view.database(), view.name()).equals(name))
            .findAny();
      }

      @Override
      public Optional<String> function(String name) {
        return Optional.ofNullable(definition.functions().get(name));
      }
    };
  }
}
