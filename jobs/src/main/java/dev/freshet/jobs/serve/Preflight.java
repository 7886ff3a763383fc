package dev.freshet.jobs.serve;

import dev.freshet.jobs.continuous.Checkpoints;
import dev.freshet.jobs.session.Background;
import dev.freshet.planner.statement.StatementException;
import java.util.Map;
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
import org.apache.iceberg.types.Types;

/** Tries the catalog and the storage before any job starts, and says in one line what is wrong. */
@Internal
public final class Preflight {
  private static final long PATIENCE_SECONDS = 25;

  /** A store may deny access to a bucket that it does not have. */
  private static final String CREDENTIALS =
      "Check the credentials in the environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that the bucket exists.";

  private Preflight() {}

  /** It also makes the database that a session starts in. */
  public static void catalog(Map<String, String> options) {
    String uri = options.getOrDefault("uri", "");
    Catalog catalog =
        attempt(
            "reach the catalog at " + uri,
            "Check that it runs, and catalog.uri and its credentials.",
            () -> {
              Catalog opened =
                  CatalogUtil.loadCatalog(
                      options.get("catalog-impl"),
                      Warehouse.CATALOG,
                      options,
                      FlinkCatalogFactory.clusterHadoopConf());
              Namespace first = Namespace.of(FlinkCatalogFactory.DEFAULT_DATABASE_NAME);
              if (!((SupportsNamespaces) opened).namespaceExists(first)) {
                ((SupportsNamespaces) opened).createNamespace(first);
              }
              return opened;
            });
    try {
      String warehouse = options.get("warehouse");
      // A REST catalog may hand out locations and credentials only for each table.
      if (options.containsKey("io-impl") && warehouse != null && !warehouse.startsWith("file:")) {
        attempt(
            "write to the warehouse " + warehouse,
            "Check catalog.warehouse, and that its store runs.",
            () -> {
              FileIO files =
                  catalog
                      .buildTable(
                          TableIdentifier.of(
                              FlinkCatalogFactory.DEFAULT_DATABASE_NAME, probeName()),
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
      org.apache.flink.util.IOUtils.closeQuietly((AutoCloseable) catalog);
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
