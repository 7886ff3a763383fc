package dev.freshet.connectors.clock;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.operators.expression.ViewFailure;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkCatalogAccess;
import org.apache.iceberg.flink.FlinkCatalogFactory;
import org.jspecify.annotations.Nullable;

/**
 * The values of the {@link Parameter}s in one catalog. They are the properties of one hidden table,
 * since not every catalog keeps properties for a namespace. It lies in the database {@code
 * default}, or in the catalog's {@code default-database} for a user who has no right to that.
 */
@Internal
public final class ParameterStore {
  private static final String TABLE = "parameters";

  /**
   * A value, and whether the {@code database}, the {@code system} or the {@code default} gave it.
   */
  public record Value(String text, String source) {}

  private final Catalog catalog;
  private final CatalogLoader loader;
  private final Map<Parameter, String> defaults;
  private final Function<TableAddress, Optional<Table>> tables;
  private final Map<Namespace, TableAddress> addresses = new HashMap<>();

  /**
   * The given defaults stand in for the parameters' own.
   *
   * @param tables gives the table of a name, if there is one
   */
  public ParameterStore(
      Catalog catalog,
      CatalogLoader loader,
      Map<Parameter, String> defaults,
      Function<TableAddress, Optional<Table>> tables) {
    this.catalog = catalog;
    this.loader = loader;
    this.defaults = defaults;
    this.tables = tables;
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
    homes().forEach(home -> OpenCatalogs.changed(addressIn(home)));
  }

  private static String key(@Nullable Namespace database, Parameter parameter) {
    return ViewProperties.PREFIX
        + (database == null ? "system." : "database." + database + ".")
        + parameter.key();
  }

  private List<Namespace> homes() {
    String first = FlinkCatalogFactory.DEFAULT_DATABASE_NAME;
    String own =
        FlinkCatalogAccess.options(loader)
            .getOrDefault(FlinkCatalogFactory.DEFAULT_DATABASE, first);
    return Stream.of(first, own).distinct().map(Namespace::of).toList();
  }

  private TableAddress addressIn(Namespace home) {
    return addresses.computeIfAbsent(
        home, unused -> TableAddress.ofName(loader, HiddenTables.locate(catalog, home, TABLE)));
  }

  private Optional<Table> current() {
    for (Namespace home : homes()) {
      Optional<Table> table =
          CatalogFault.unlessRefused(() -> tables.apply(addressIn(home))).orElse(Optional.empty());
      if (table.isPresent()) {
        ViewProperties.of(table.get()).requireKnownVersion();
        return table;
      }
    }
    return Optional.empty();
  }

  private Table create() {
    String refusal = "";
    for (Namespace home : homes()) {
      try {
        return HiddenTables.createEmpty(catalog, addressIn(home).identifier(), Map.of());
      } catch (RuntimeException e) {
        if (!(e instanceof NoSuchNamespaceException || CatalogFault.isRefusal(e))) {
          throw e;
        }
        refusal = home.toString();
      }
    }
    throw new ViewFailure(
        "Cannot store a parameter: database "
            + refusal
            + " is missing, or the catalog's user may not create a table in it. Give the catalog the option default-database, with a database where it may.");
  }
}
