package dev.freshet.jobs;

import dev.freshet.connectors.TableWriter;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.serve.ConfigFile;
import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Session;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.StreamSupport;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/**
 * A database of its own in the one server that all tests share, with a session in it. {@code
 * -Dlake=FOLDER} says where its files go.
 */
public final class Lake implements AutoCloseable {
  private static final String MEMORY = "freshet.in-process-memory";
  private static final AtomicInteger DATABASES = new AtomicInteger();
  public static final Server SERVER = startServer();
  public static final JdbcCatalog CATALOG = SERVER.warehouse().connect();

  public final String database = "db" + DATABASES.incrementAndGet();
  private final TableEnvironment tables;
  private boolean areAllIdle;

  public Lake() {
    tables = SERVER.newSession();
    sql("USE CATALOG lake; CREATE DATABASE " + database + "; USE " + database);
  }

  private static Server startServer() {
    try {
      Path folder =
          Files.createTempDirectory(Path.of(System.getProperty("lake", "target")), "lake");
      Server server =
          Server.start(
              folder,
              Server.Ports.anyOnLoopback(),
              ConfigFile.of(
                  Configuration.fromMap(
                      Map.of(
                          "freshet.barrier-interval",
                          "200 ms",
                          "freshet.index-interval",
                          "1 h",
                          "heartbeat.interval",
                          "500 ms",
                          "metrics.fetcher.update-interval",
                          "200 ms",
                          "rest.cache.checkpoint-statistics.timeout",
                          "100 ms",
                          "web.refresh-interval",
                          "100 ms",
                          "parallelism.default",
                          "2",
                          "restart-strategy.exponential-delay.attempts-before-reset-backoff",
                          "2"))));
      Runtime.getRuntime()
          .addShutdownHook(new Thread(() -> FileUtils.deleteDirectoryQuietly(folder.toFile())));
      return server;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public List<Row> sql(String text) {
    return CollectionUtil.iteratorToList(tables.executeSql(text).collect());
  }

  /** A query's tree, as it was written. */
  public RelNode tree(String query) {
    return ((PlannerQueryOperation) ((TableEnvironmentImpl) tables).getParser().parse(query).get(0))
        .getCalciteTree();
  }

  /** What is left of a query's rows once those that it takes back are gone. */
  public List<Row> result(String text) {
    List<Row> rows = new ArrayList<>();
    for (Row row : sql(text)) {
      boolean adds = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
      row.setKind(RowKind.INSERT);
      if (adds) {
        rows.add(row);
      } else if (!rows.remove(row)) {
        throw new AssertionError("Taken back, but never given: " + row);
      }
    }
    return rows;
  }

  /** Makes even the smallest refresh in this session a Flink job. */
  public void refreshByJobs() {
    sql("SET '" + MEMORY + "' = '0'");
  }

  /** Runs one statement with that much memory for steps in this process. */
  public List<Row> sqlWithMemory(String size, String text) {
    Configuration settings = tables.getConfig().getConfiguration();
    String before = settings.getString(MEMORY, null);
    settings.setString(MEMORY, size);
    try {
      return sql(text);
    } finally {
      settings.removeKey(MEMORY);
      if (before != null) {
        settings.setString(MEMORY, before);
      }
    }
  }

  /** Does not wait for the last statement's job. */
  public void start(String text) {
    tables.executeSql(text);
  }

  /** Does something while each commit to one table fails in the catalog's database. */
  public void whileTheCatalogRefuses(String table, ThrowingRunnable<Exception> action)
      throws Exception {
    String uri = SERVER.warehouse().catalogOptions().get("uri") + "?busy_timeout=60000";
    try (Connection connection = DriverManager.getConnection(uri);
        Statement sql = connection.createStatement()) {
      sql.execute(
          ("CREATE TRIGGER refuses_%1$s BEFORE UPDATE ON iceberg_tables WHEN OLD.table_namespace = '%1$s'"
                  + " AND OLD.table_name = '%2$s' BEGIN SELECT RAISE(ABORT, 'refused by the test'); END")
              .formatted(database, table));
      try {
        action.run();
      } finally {
        sql.execute("DROP TRIGGER refuses_" + database);
      }
    }
  }

  public String job(String view) {
    return load(view).properties().get("freshet.job-id");
  }

  public static Cluster cluster() {
    return ViewService.get().cluster(SERVER.config());
  }

  /** The one value of a result. */
  public String text(String statement) {
    return sql(statement).get(0).getFieldAs(0);
  }

  public Session session() {
    return Session.of(tables);
  }

  public Row status(String view) {
    return sql("SHOW MATERIALIZED VIEWS").stream()
        .filter(row -> view.equals(row.getField(0)))
        .findAny()
        .orElseThrow();
  }

  public Table load(String name) {
    return CATALOG.loadTable(TableIdentifier.of(database, name));
  }

  public TableWriter writer(String name) {
    return new TableWriter(load(name));
  }

  public TableWriter create(String name, String definition) {
    sql("CREATE TABLE " + name + " " + definition);
    return writer(name);
  }

  /** The table {@code t(k, v)}, holding {@code (1, 10), (2, 20)}. */
  public TableWriter createT(int formatVersion) {
    return create("t", "(k INT, v INT) WITH ('format-version' = '" + formatVersion + "')")
        .append(TableWriter.row(1, 10), TableWriter.row(2, 20));
  }

  public List<List<Object>> rows(String name) {
    return writer(name).rows();
  }

  public List<Snapshot> snapshots(String name) {
    return StreamSupport.stream(load(name).snapshots().spliterator(), false).toList();
  }

  /** Says that no view has a job or a schedule, so that {@link #close} need not drop each. */
  public void expectIdleViews() {
    areAllIdle = true;
  }

  @Override
  public void close() {
    sql("USE CATALOG lake; USE " + database);
    for (Row view : areAllIdle ? List.<Row>of() : sql("SHOW MATERIALIZED VIEWS")) {
      sql(
          "DROP MATERIALIZED VIEW IF EXISTS `"
              + view.<String>getFieldAs(0).replace("`", "``")
              + "` CASCADE");
    }
    // The supervisor, and each DROP, would go on looking through them.
    drop(Namespace.of(database));
    if (areAllIdle) {
      String warehouse = SERVER.warehouse().catalogOptions().get("warehouse");
      FileUtils.deleteDirectoryQuietly(Path.of(URI.create(warehouse)).resolve(database).toFile());
    }
  }

  private static void drop(Namespace namespace) {
    CATALOG.listNamespaces(namespace).forEach(Lake::drop);
    CATALOG.listTables(namespace).forEach(table -> CATALOG.dropTable(table, false));
    CATALOG.dropNamespace(namespace);
  }
}
