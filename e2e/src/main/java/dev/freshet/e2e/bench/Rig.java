package dev.freshet.e2e.bench;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.write.ViewFiles;
import dev.freshet.jobs.cli.Freshet;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.serve.ConfigFile;
import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import dev.freshet.jobs.service.ViewService;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkCatalogFactory;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/** A scratch warehouse with a server in this process, in which Freshet and stock Flink both run. */
final class Rig implements AutoCloseable {
  /** The options under which the server's files cost requests, as they do in S3. */
  static final Map<String, String> REMOTE = Map.of("io-impl", RemoteFiles.class.getName());

  private static long earlierPeakBytes;

  private final Path folder;
  private final boolean kept;
  final Server server;
  final JdbcCatalog catalog;

  Rig() throws IOException {
    this(null);
  }

  /** A warehouse in the given folder outlasts the run. */
  Rig(@Nullable Path keptFolder) throws IOException {
    this(keptFolder, Map.of());
  }

  /** The server's catalog gets the further options. */
  Rig(@Nullable Path keptFolder, Map<String, String> further) throws IOException {
    kept = keptFolder != null;
    folder =
        keptFolder == null
            ? Files.createTempDirectory("freshet-bench")
            : keptFolder.toAbsolutePath();
    Freshet.logTo(Path.of(System.getProperty("java.io.tmpdir"), "freshet-bench.log"));
    Map<String, String> options = new HashMap<>(Warehouse.sqliteCatalog(folder));
    options.put("catalog-impl", CountingCatalog.class.getName());
    options.putAll(further);
    server =
        Server.start(
            folder,
            Server.Ports.anyOnLoopback(),
            new ConfigFile(
                options,
                Configuration.fromMap(
                    Map.of(
                        "web.checkpoints.history",
                        "2000",
                        "freshet.index-interval",
                        "1 h",
                        "execution.checkpointing.dir",
                        checkpoints().toUri().toString())),
                Map.of(),
                Set.of()));
    catalog = new JdbcCatalog();
    catalog.setConf(FlinkCatalogFactory.clusterHadoopConf());
    catalog.initialize(Warehouse.CATALOG, Warehouse.sqliteCatalog(folder));
  }

  /**
   * A new session in a database, which is created if need be, with settings given as keys and
   * values.
   */
  TableEnvironment session(String database, String... settings) {
    TableEnvironment session = server.newSession(settings);
    session.executeSql("CREATE DATABASE IF NOT EXISTS " + database + "; USE " + database);
    return session;
  }

  Path checkpoints() {
    return folder.resolve("checkpoints");
  }

  Table table(String database, String name) {
    return catalog.loadTable(TableIdentifier.of(database, name));
  }

  /**
   * The seconds that a statement takes, or nothing if it passes the cap. Its jobs are then
   * cancelled.
   */
  OptionalDouble time(TableEnvironment session, String statement, double capSeconds)
      throws InterruptedException, ExecutionException {
    FutureTask<TableResult> run = new FutureTask<>(() -> session.executeSql(statement));
    Thread thread = new Thread(run);
    long start = System.nanoTime();
    thread.start();
    try {
      run.get((long) (capSeconds * 1000), TimeUnit.MILLISECONDS);
      return OptionalDouble.of((System.nanoTime() - start) / 1e9);
    } catch (TimeoutException e) {
      Cluster cluster = ViewService.get().cluster(server.config());
      cluster.jobs().forEach(job -> cluster.cancel(job.getJobId()));
      thread.join();
      return OptionalDouble.empty();
    }
  }

  /** What a continuous view's job has counted. */
  Map<String, Object> counters(Table view) throws InterruptedException {
    // They travel with heartbeats.
    Thread.sleep(2 * server.config().get(HeartbeatManagerOptions.HEARTBEAT_INTERVAL).toMillis());
    return job(view).client().getAccumulators().join();
  }

  ViewJob job(Table view) {
    return ViewService.get()
        .jobs()
        .onFlink(JobID.fromHexString(requireNonNull(view.properties().get(ViewProperties.JOB))))
        .orElseThrow();
  }

  /** What a job that has ended had counted. */
  Map<String, Object> lastCounters(JobID job) throws IOException {
    Map<String, Object> counters = new HashMap<>();
    rest("/jobs/" + job + "/accumulators")
        .get("user-task-accumulators")
        .forEach(
            counter -> counters.put(counter.get("name").asText(), counter.get("value").asLong()));
    return counters;
  }

  /** A page of Flink's REST API. */
  JsonNode rest(String path) throws IOException {
    URI address = URI.create("http://127.0.0.1:" + server.config().get(RestOptions.PORT) + path);
    try (InputStream in = address.toURL().openStream()) {
      return JsonUtil.mapper().readTree(in);
    }
  }

  /** Appends one file to a table without partitions. */
  static void append(Table table, Stream<RowData> rows) {
    AppendFiles append = table.newAppend();
    write(table, rows).forEach(append::appendFile);
    append.commit();
  }

  static List<DataFile> write(Table table, Stream<RowData> rows) {
    List<DataFile> written = new ArrayList<>();
    try (ViewFiles files =
        new ViewFiles(
            table,
            table.schema(),
            table.spec(),
            false,
            part -> written.add(part.dataFile(table)))) {
      rows.forEach(row -> files.write(row, 1));
      files.finishFile();
    }
    return written;
  }

  /** The most memory that this process has had, where the system tells. */
  static String peakMemory() throws IOException {
    long bytes = peakBytes();
    return bytes == 0 ? "unknown" : String.format(Locale.ROOT, "%.2f GB", bytes / 1e9);
  }

  static long peakBytes() throws IOException {
    return Math.max(earlierPeakBytes, recentPeakBytes());
  }

  /** The same since the last reset, or 0. */
  static long recentPeakBytes() throws IOException {
    Path status = Path.of("/proc/self/status");
    return !Files.exists(status)
        ? 0
        : Files.readAllLines(status).stream()
            .filter(line -> line.startsWith("VmHWM"))
            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) * 1024)
            .sum();
  }

  static void resetPeakMemory() throws IOException {
    earlierPeakBytes = peakBytes();
    Path reset = Path.of("/proc/self/clear_refs");
    if (Files.isWritable(reset)) {
      Files.writeString(reset, "5");
    }
  }

  @Override
  public void close() throws IOException {
    catalog.close();
    server.close();
    if (!kept) {
      FileUtils.deleteDirectory(folder.toFile());
    }
  }
}
