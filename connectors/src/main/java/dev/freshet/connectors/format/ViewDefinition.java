package dev.freshet.connectors.format;

import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;

/**
 * All that is needed to plan a view again, with the same meaning.
 *
 * @param statement the {@code CREATE} statement as it was typed
 * @param catalog the name that the view's catalog had at creation
 * @param currentCatalog with {@code currentDatabase}, where the query's short names were resolved
 * @param settings the session's settings that bear on the query's meaning or plan
 * @param functions the class of each user function, by its name
 */
@Internal
public record ViewDefinition(
    String statement,
    String query,
    String catalog,
    String currentCatalog,
    String currentDatabase,
    Map<String, String> settings,
    List<BaseTable> tables,
    List<SqlView> sqlViews,
    Map<String, String> functions) {
  /** An ordinary SQL view that the query names, as it was at creation. */
  public record SqlView(
      String catalog,
      String database,
      String name,
      String query,
      List<String> columns,
      List<String> types) {}

  /**
   * A table that the query names, bound by its UUID and its field ids.
   *
   * @param schemaJson its Iceberg schema when the view was created
   */
  public record BaseTable(
      String catalog, String database, String name, String uuid, String schemaJson) {
    public Schema schema() {
      return SchemaParser.fromJson(schemaJson);
    }

    public ObjectIdentifier identifier() {
      return ObjectIdentifier.of(catalog, database, name);
    }
  }
}
