package dev.freshet.connectors.clock;

import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.format.ViewProperties;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The values of the {@link Parameter}s in one catalog. They are the properties of one hidden table,
 * since not every catalog keeps properties for a namespace.
 */
@Internal
public final class ParameterStore {
  private static final TableIdentifier TABLE =
      TableIdentifier.of(HiddenTables.below(Namespace.of("default")), "parameters");

  /**
   * A value, and whether the {@code database}, the {@code system} or the {@code default} gave it.
   */
  public record Value(String text, String source) {}

  private final Catalog catalog;
  private final Map<Parameter, String> defaults;
  private @Nullable Table table;

  /** The given defaults stand in for the parameters' own. */
  public ParameterStore(Catalog catalog, Map<Parameter, String> defaults) {
    this.catalog = catalog;
    this.defaults = defaults;
  }

  /** As they apply to a database now. */
  public Map<Parameter, Value> read(Namespace database) {
    Map<String, String> stored = current().map(Table::properties).orElse(Map.of());
    Map<Parameter, Value> values = new EnumMap<>(Parameter.class);
    for (Parameter parameter : Parameter.values()) {
      String own = stored.get(key(database, parameter));
      String system = stored.get(key(null, parameter));
      values.put(
          parameter,
          own != null
              ? new Value(own, "database")
              : system != null
                  ? new Value(system, "system")
                  : new Value(defaults.getOrDefault(parameter, parameter.fallback()), "default"));
    }
    return values;
  }

  /** A null database is the system, and a null value the default. */
  public void set(@Nullable Namespace database, Parameter parameter, @Nullable String value) {
    String key = key(database, parameter);
    if (value != null) {
      current().orElseGet(this::create).updateProperties().set(key, value).commit();
    } else {
      current()
          .filter(stored -> stored.properties().containsKey(key))
          .ifPresent(stored -> stored.updateProperties().remove(key).commit());
    }
  }

  private static String key(@Nullable Namespace database, Parameter parameter) {
    return ViewProperties.PREFIX
        + (database == null ? "system." : "database." + database + ".")
        + parameter.key();
  }

  private Optional<Table> current() {
    Table known = table;
    table = null;
    try {
      if (known == null) {
        known = catalog.loadTable(TABLE);
      } else {
        known.refresh();
      }
    } catch (NoSuchTableException | NoSuchNamespaceException neverSet) {
      return Optional.empty();
    }
    ViewProperties.of(known).requireKnownVersion();
    table = known;
    return Optional.of(known);
  }

  private Table create() {
    try {
      return HiddenTables.create(
          catalog,
          TABLE,
          new Schema(Types.NestedField.optional(1, "unused", Types.BooleanType.get())),
          SortOrder.unsorted(),
          Map.of(ViewProperties.VERSION, ViewProperties.CURRENT_VERSION));
    } catch (org.apache.iceberg.exceptions.AlreadyExistsException meanwhile) {
      return catalog.loadTable(TABLE);
    }
  }
}
