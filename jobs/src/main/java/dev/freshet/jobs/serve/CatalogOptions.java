package dev.freshet.jobs.serve;

import dev.freshet.connectors.catalog.EnvironmentCatalogs;
import dev.freshet.connectors.catalog.OAuthLogin;
import dev.freshet.connectors.catalog.WarehouseFileIO;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.CatalogProperties;

/** Turns the config file's section {@code catalog} into the options for Flink and for Iceberg. */
final class CatalogOptions {
  /** All the jobs of a process share one pool. */
  static final String CONNECTIONS = "8";

  private record Type(Class<?> catalog, List<String> needs) {}

  private static final Map<String, Type> TYPES =
      Map.of(
          "jdbc", new Type(EnvironmentCatalogs.Jdbc.class, List.of("uri", "warehouse")),
          "rest", new Type(EnvironmentCatalogs.Rest.class, List.of("uri")),
          "glue", new Type(EnvironmentCatalogs.Glue.class, List.of("warehouse")),
          "hive", new Type(EnvironmentCatalogs.Hive.class, List.of("uri")));

  private static final Map<String, String> DEFAULTS =
      Map.of(
          "cache-enabled", "false",
          "clients", CONNECTIONS,
          "jdbc.connectTimeout", "10",
          "rest.client.connection-timeout-ms", "10000",
          "rest.client.socket-timeout-ms", "60000",
          "rest.client.max-retries", "2",
          "rest-table-cache.max-entries", "2000");

  private CatalogOptions() {}

  static Map<String, String> of(Map<String, String> given) {
    if (given.isEmpty()) {
      return given;
    }
    String type = given.getOrDefault("type", "");
    String own = given.get(CatalogProperties.CATALOG_IMPL);
    Map<String, String> options = new TreeMap<>(DEFAULTS);
    if (given.getOrDefault("warehouse", "").matches("s3[an]?://.*")) {
      options.put("io-impl", "org.apache.iceberg.aws.s3.S3FileIO");
    } else if (type.equals("jdbc") || (type.equals("hive") && given.containsKey("warehouse"))) {
      options.put("io-impl", WarehouseFileIO.class.getName());
    } else if (type.equals("hive")) {
      options.put("io-impl", "org.apache.iceberg.io.ResolvingFileIO");
    }
    if (type.equals("rest") && given.containsKey("credential") && !given.containsKey("token")) {
      options.put("rest.auth.type", OAuthLogin.class.getName());
    }
    options.putAll(given);
    options.put("type", "iceberg");
    options.put(
        CatalogProperties.CATALOG_IMPL,
        own == null || TYPES.containsKey(type) ? classOf(type, given) : checked(own, given));
    return options;
  }

  private static String classOf(String name, Map<String, String> given) {
    Type type = TYPES.get(name);
    if (type == null) {
      throw new StatementException(
          "catalog needs a type, which is jdbc, rest, glue or hive, or a class as catalog-impl.");
    } else if (!given.keySet().containsAll(type.needs())) {
      throw new StatementException(
          "a catalog of type " + name + " needs a " + String.join(" and a ", type.needs()) + ".");
    }
    return type.catalog().getName();
  }

  /** Only Freshet's own classes look variables up. */
  private static String checked(String className, Map<String, String> given) {
    given.forEach(
        (key, value) -> {
          if (EnvironmentCatalogs.VARIABLE.matcher(value).find()) {
            throw new StatementException(
                "catalog."
                    + key
                    + " names a variable, which a catalog-impl does not look up. Use that catalog's own variables.");
          }
        });
    return className;
  }
}
