package dev.freshet.connectors.catalog;

import dev.freshet.operators.expression.ViewFailure;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Table;
import org.apache.iceberg.aws.glue.GlueCatalog;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.hive.HiveCatalog;
import org.apache.iceberg.jdbc.JdbcClientPool;
import org.apache.iceberg.jdbc.RememberingCatalog;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * Iceberg's catalogs, whose options may name environment variables as {@code ${NAME}}. Each process
 * looks those up itself, so a secret is in no session, stored catalog, job graph or log.
 */
@Internal
public final class EnvironmentCatalogs {
  public static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+)}");

  private EnvironmentCatalogs() {}

  static Map<String, String> resolve(Map<String, String> options) {
    Map<String, String> resolved = new HashMap<>(options);
    resolved.replaceAll(
        (key, value) ->
            VARIABLE
                .matcher(value)
                .replaceAll(
                    variable ->
                        Matcher.quoteReplacement(
                            Optional.ofNullable(System.getenv(variable.group(1)))
                                .orElseThrow(
                                    () ->
                                        new ViewFailure(
                                            "the catalog's option "
                                                + key
                                                + " needs the environment variable "
                                                + variable.group(1)
                                                + ". Set it for each Freshet and Flink process")))));
    return resolved;
  }

  /**
   * To resolve a table's name, Flink asks whether a database has it. A user with rights on some
   * databases alone is refused that, so a database that the catalog does not list counts as absent.
   */
  private static Map<String, String> visible(
      SupportsNamespaces catalog, Namespace name, Supplier<Map<String, String>> load) {
    try {
      return CatalogFault.asking("load database " + name, load);
    } catch (CatalogFault.Explained refused) {
      if (!CatalogFault.isRefusal(refused)
          || CatalogFault.unlessRefused(catalog::listNamespaces).orElse(List.of()).contains(name)) {
        throw refused;
      }
      throw new NoSuchNamespaceException("%s", refused.getMessage());
    }
  }

  /** For {@code catalog-impl}. */
  public static class Jdbc extends RememberingCatalog {
    public Jdbc() {}

    protected Jdbc(Function<Map<String, String>, JdbcClientPool> connections) {
      super(connections);
    }

    @Override
    public void initialize(String name, Map<String, String> options) {
      super.initialize(name, EnvironmentFileIO.optionsFor(options, HadoopFileIO.class.getName()));
    }
  }

  /** For {@code catalog-impl}. */
  public static final class Glue extends GlueCatalog {
    @Override
    public void initialize(String name, Map<String, String> options) {
      super.initialize(name, EnvironmentFileIO.optionsFor(options, S3FileIO.class.getName()));
    }

    @Override
    public Table loadTable(TableIdentifier name) {
      return CatalogFault.asking("load table " + name, () -> super.loadTable(name));
    }

    @Override
    public Map<String, String> loadNamespaceMetadata(Namespace name) {
      return visible(this, name, () -> super.loadNamespaceMetadata(name));
    }
  }

  /** For {@code catalog-impl}. */
  public static final class Hive extends HiveCatalog {
    @Override
    public void initialize(String name, Map<String, String> options) {
      super.initialize(name, EnvironmentFileIO.optionsFor(options, HadoopFileIO.class.getName()));
    }
  }

  /** For {@code catalog-impl}. */
  public static final class Rest extends RESTCatalog {
    @Override
    public void initialize(String name, Map<String, String> options) {
      super.initialize(
          name,
          EnvironmentFileIO.optionsFor(
              options, org.apache.iceberg.io.ResolvingFileIO.class.getName()));
    }

    @Override
    public Table loadTable(TableIdentifier name) {
      return CatalogFault.asking("load table " + name, () -> super.loadTable(name));
    }

    @Override
    public Map<String, String> loadNamespaceMetadata(Namespace name) {
      return visible(this, name, () -> super.loadNamespaceMetadata(name));
    }
  }
}
