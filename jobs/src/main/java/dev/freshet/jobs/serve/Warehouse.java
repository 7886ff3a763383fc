package dev.freshet.jobs.serve;

import dev.freshet.connectors.catalog.WarehouseFileIO;
import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.statement.StatementException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.catalog.CatalogDescriptor;
import org.apache.flink.table.catalog.CatalogStore;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.flink.FlinkCatalogFactory;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.RememberingCatalog;

/**
 * A folder with the catalog {@code lake}, its tables, and the state of the one process that serves
 * it.
 */
@Internal
public final class Warehouse implements Closeable {
  public static final String CATALOG = "lake";

  private final Path root;
  private final FileChannel lock;

  private final Map<String, String> given;

  private Warehouse(Path root, FileChannel lock, Map<String, String> given) {
    this.given = given;
    this.root = root;
    this.lock = lock;
  }

  public static Path logFile(Path directory) {
    return directory.resolve(".freshet/freshet.log");
  }

  /**
   * Creates what is missing, and keeps other processes out until it is closed. Options for another
   * catalog take the place of the folder's own.
   */
  public static Warehouse open(Path directory, Map<String, String> catalog, Set<String> databases) {
    Path root = directory.toAbsolutePath().normalize();
    try {
      Files.createDirectories(root.resolve(".freshet/catalogs"));
      FileChannel lock =
          FileChannel.open(
              root.resolve(".freshet/lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      if (lock.tryLock() == null) {
        lock.close();
        throw new StatementException(
            "Another Freshet process is using warehouse "
                + root
                + ". To reach a running serve, use: freshet sql --port PORT");
      }
      Warehouse warehouse = new Warehouse(root, lock, catalog);
      warehouse.storeCatalog(databases);
      return warehouse;
    } catch (IOException e) {
      String reason =
          e instanceof FileSystemException failure && failure.getReason() != null
              ? failure.getReason()
              : e instanceof FileAlreadyExistsException
                  ? "it is not a directory"
                  : e instanceof AccessDeniedException
                      ? "permission denied"
                      : "it cannot be created";
      throw new StatementException("Cannot write to warehouse " + root + ": " + reason + ".");
    }
  }

  /** The options of the catalog, for Flink and for Iceberg. */
  public Map<String, String> catalogOptions() {
    return given.isEmpty() ? sqliteCatalog(root) : given;
  }

  public static Map<String, String> sqliteCatalog(Path directory) {
    Path root = directory.toAbsolutePath().normalize();
    return Map.of(
        "type",
        "iceberg",
        "catalog-impl",
        RememberingCatalog.class.getName(),
        "uri",
        "jdbc:sqlite:" + root.resolve("catalog.db").toUri(),
        "warehouse",
        "file://" + root,
        "io-impl",
        WarehouseFileIO.class.getName(),
        "jdbc.busy_timeout",
        "60000",
        // This version of the catalog's tables also holds SQL views.
        "jdbc.schema-version",
        "V1",
        "clients",
        CatalogOptions.CONNECTIONS,
        "cache-enabled",
        "false");
  }

  /** A connection to the folder's own catalog, which the caller closes. */
  public JdbcCatalog connect() {
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(FlinkCatalogFactory.clusterHadoopConf());
    catalog.initialize(CATALOG, catalogOptions());
    return catalog;
  }

  /** The entry is written anew each time, since the folder may have moved. */
  private void storeCatalog(Set<String> databases) {
    Map<String, String> options = Preflight.catalog(catalogOptions(), databases);
    CatalogStore store = CatalogFiles.store(catalogStore());
    store.open();
    store.removeCatalog(CATALOG, true);
    store.storeCatalog(CATALOG, CatalogDescriptor.of(CATALOG, Configuration.fromMap(options)));
    store.close();
  }

  /**
   * For RocksDB's working files and for spills. A process that was killed has left its own there.
   */
  Path emptyScratchFolder() throws IOException {
    Path scratch = root.resolve(".freshet/tmp");
    FileUtils.deleteDirectory(scratch.toFile());
    return Files.createDirectories(scratch);
  }

  private String catalogStore() {
    return "file://" + root.resolve(".freshet/catalogs");
  }

  /**
   * What a session needs to work in this warehouse. Checkpoints lie in the folder if the tables do.
   */
  public Configuration sessionConfig() {
    Configuration config = new Configuration();
    config.set(TableConfigOptions.TABLE_CATALOG_NAME, CATALOG);
    config.setString("table.catalog-store.kind", CatalogFiles.KIND);
    config.setString(
        "table.catalog-store." + CatalogFiles.KIND + "." + CatalogFiles.PATH.key(), catalogStore());
    if (given.isEmpty()) {
      config.set(
          CheckpointingOptions.CHECKPOINTS_DIRECTORY,
          "file://" + root.resolve(".freshet/checkpoints"));
    }
    config.set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
    config.set(Setting.BATCH_INSERTS_WAIT, true);
    return config;
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
