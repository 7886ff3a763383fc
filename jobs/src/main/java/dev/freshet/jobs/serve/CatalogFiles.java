package dev.freshet.jobs.serve;

import dev.freshet.planner.statement.StatementException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.YamlParserUtils;
import org.apache.flink.table.catalog.CatalogDescriptor;
import org.apache.flink.table.catalog.CatalogStore;
import org.apache.flink.table.catalog.FileCatalogStore;
import org.apache.flink.table.factories.CatalogStoreFactory;

/**
 * Flink's file catalog store, mended. Flink 2.1.0 writes a value such as {@code 10} or {@code true}
 * in YAML's quotes, and does not take them off when it reads.
 */
@Internal
public final class CatalogFiles implements CatalogStoreFactory {
  static final String KIND = "freshet";
  static final ConfigOption<String> PATH = ConfigOptions.key("path").stringType().noDefaultValue();

  private String path = "";

  @Override
  public CatalogStore createCatalogStore() {
    return store(path);
  }

  static CatalogStore store(String path) {
    return new FileCatalogStore(path) {
      @Override
      public void storeCatalog(String name, CatalogDescriptor catalog) {
        if (name.contains("/")) {
          throw new StatementException("A catalog's name may not hold a slash.");
        }
        super.storeCatalog(name, catalog);
      }

      @Override
      public Optional<CatalogDescriptor> getCatalog(String name) {
        return super.getCatalog(name)
            .map(
                stored -> {
                  Map<String, String> options = stored.getConfiguration().toMap();
                  options.replaceAll(
                      (key, value) ->
                          value.startsWith("'") || value.startsWith("\"")
                              ? YamlParserUtils.convertToObject(value, String.class)
                              : value);
                  return CatalogDescriptor.of(name, Configuration.fromMap(options));
                });
      }
    };
  }

  @Override
  public void open(CatalogStoreFactory.Context context) {
    path = Configuration.fromMap(context.getOptions()).get(PATH);
  }

  @Override
  public void close() {}

  @Override
  public String factoryIdentifier() {
    return KIND;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(PATH);
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }
}
