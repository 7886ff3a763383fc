package dev.freshet.jobs.serve;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.jobs.continuous.Checkpoints;
import dev.freshet.jobs.session.Background;
import dev.freshet.planner.statement.StatementException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkCatalogFactory;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/** Tries the catalog and the storage before any job starts, and says in one line what is wrong. */
@Internal
public final class Preflight {
  private static final long PATIENCE_SECONDS = 25;

  /** A store may deny access to a bucket that it does not have. */
  private static final String CREDENTIALS =
      "Check the credentials in the environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that the bucket exists.";

  private Preflight() {}

  /**
   * Returns the options with a database for sessions to start in: {@code default}, which it makes
   * if it may, or else the first of those that are wanted or that the catalog shows.
   */
  public static Map<String, String> catalog(Map<String, String> given, Set<String> wanted) {
    Map<String, String> options = new HashMap<>(given);
    Catalog catalog =
        attempt(
            "reach the catalog" + (given.containsKey("uri") ? " at " + given.get("uri") : ""),
            "Check that it runs, and its address and credentials in the section catalog.",
            () -> {
              Catalog opened =
                  CatalogUtil.loadCatalog(
                      given.get("catalog-impl"),
                      Warehouse.CATALOG,
                      given,
                      FlinkCatalogFactory.clusterHadoopConf());
              if (opened instanceof SupportsNamespaces namespaces) {
                chooseHome(namespaces, options, wanted);
              }
              return opened;
            });
    try {
      String warehouse = options.get("warehouse");
      // A REST catalog may hand out locations and credentials only for each table.
      if (options.containsKey("io-impl")
          && warehouse != null
          && !warehouse.startsWith("file:")
          && !(catalog instanceof RESTCatalog)) {
        attempt(
            "write to the warehouse " + warehouse,
            "Check catalog.warehouse, and that its store runs.",
            () -> {
              FileIO files =
                  catalog
                      .buildTable(
                          TableIdentifier.of(homeOf(options), probeName()),
                          new Schema(
                              Types.NestedField.optional(1, "unused", Types.BooleanType.get())))
                      .createTransaction()
                      .table()
                      .io();
              String probe = warehouse.replaceFirst("/$", "") + "/" + probeName();
              files.newOutputFile(probe).createOrOverwrite().close();
              files.deleteFile(probe);
              return probe;
            });
      }
    } finally {
      if (catalog instanceof AutoCloseable open) {
        org.apache.flink.util.IOUtils.closeQuietly(open);
      }
    }
    return options;
  }

  private static String homeOf(Map<String, String> options) {
    return options.getOrDefault(
        FlinkCatalogFactory.DEFAULT_DATABASE, FlinkCatalogFactory.DEFAULT_DATABASE_NAME);
  }

  private static void chooseHome(
      SupportsNamespaces catalog, Map<String, String> options, Set<String> wanted) {
    Namespace home = Namespace.of(homeOf(options));
    try {
      if (!catalog.namespaceExists(home)) {
        catalog.createNamespace(home);
      }
    } catch (RuntimeException e) {
      if (!CatalogFault.isRefusal(e) || options.containsKey(FlinkCatalogFactory.DEFAULT_DATABASE)) {
        throw e;
      }
      (wanted.isEmpty()
              ? catalog.listNamespaces().stream().map(Namespace::toString)
              : wanted.stream().map(name -> name.replaceFirst("^" + Warehouse.CATALOG + "\\.", "")))
          .sorted()
          .findFirst()
          .ifPresent(first -> options.put(FlinkCatalogFactory.DEFAULT_DATABASE, first));
    }
  }

  public static void checkpoints(String folder) {
    attempt(
        "write checkpoints to " + folder,
        "Check that address, and that its store runs.",
        () -> {
          org.apache.flink.core.fs.Path probe =
              new org.apache.flink.core.fs.Path(folder, probeName());
          Checkpoints.fileSystemOf(probe)
              .create(probe, org.apache.flink.core.fs.FileSystem.WriteMode.OVERWRITE)
              .close();
          return probe.getFileSystem().delete(probe, false);
        });
  }

  private static String probeName() {
    return "freshet_probe_" + UUID.randomUUID().toString().substring(0, 8);
  }

  /** The clients of some stores try again for minutes. */
  private static <T> T attempt(String what, String usualFix, Callable<T> action) {
    FutureTask<T> task = new FutureTask<>(action);
    Background.run("preflight", task);
    try {
      return task.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    } catch (java.util.concurrent.TimeoutException | InterruptedException e) {
      task.cancel(true);
      throw new StatementException(
          "Cannot " + what + ": no answer in " + PATIENCE_SECONDS + " s. " + usualFix);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof StatementException explained) {
        throw explained;
      }
      if (CatalogFault.of(e).isPresent()) {
        throw new StatementException("Cannot " + what + ": " + StatementException.describe(e));
      }
      String all = ExceptionUtils.stringifyException(e);
      String fix =
          all.matches("(?s).*(NoSuchBucket|UnknownStoreException|bucket does not exist).*")
              ? "Create the bucket, or correct its name."
              : all.matches(
                      "(?s).*(Status Code: 403|AccessDenied|Unable to load (AWS )?credentials|NoAuthWithAWS).*")
                  ? CREDENTIALS
                  : all.contains("No FileSystem for scheme")
                      ? "Put the jar of that Hadoop file system in Freshet's lib folder."
                      : usualFix;
      String cause =
          StatementException.describe(e)
              .lines()
              .findFirst()
              .orElse("")
              .replaceFirst(" \\(Service: .*", "")
              .replaceFirst("\\.$", "");
      throw new StatementException("Cannot " + what + ": " + cause + ". " + fix);
    }
  }
}
