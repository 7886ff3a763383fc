package dev.freshet.planner.query;

import dev.freshet.connectors.format.ViewDefinition;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
/** Where the names in a view's query are looked up: in a session at first, in its definition later. */
@Internal
public interface Names {
  Set<String> catalogs();

  Optional<ViewDefinition.BaseTable> table(ObjectIdentifier name);

  Optional<ViewDefinition.SqlView> sqlView(ObjectIdentifier name);

  /** The class of a user's function. */
  Optional<String> function(String name);

  static Names of(ViewDefinition definition) {
    return new Names() {
      @Override
      public Set<String> catalogs() {
        Set<String> catalogs = new HashSet<>(Set.of(definition.currentCatalog()));
        definition.tables().forEach(table -> catalogs.add(table.catalog()));
        definition.sqlViews().forEach(view -> catalogs.add(view.catalog()));
        return catalogs;
      }

      @Override
      public Optional<ViewDefinition.BaseTable> table(ObjectIdentifier name) {
        return definition.tables().stream().filter(table -> table.identifier().equals(name)).findAny();
      }

      @Override
      public Optional<ViewDefinition.SqlView> sqlView(ObjectIdentifier name) {
        return definition.sqlViews().stream().filter(view -> ObjectIdentifier.of(view.catalog(), view.database(), view.name()).equals(name)).findAny();
      }

      @Override
      public Optional<String> function(String name) { return Optional.ofNullable(definition.functions().get(name)); }
    };
  }
}
