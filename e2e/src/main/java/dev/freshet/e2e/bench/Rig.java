package dev.freshet.e2e.bench;

import dev.freshet.jobs.serve.ConfigFile;
import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.cli.Freshet;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.cluster.ViewJob;
import dev.freshet.jobs.serve.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** A scratch warehouse with a server in this process, in which Freshet and stock Flink both run. */
final class Rig implements AutoCloseable {
  private static long earlierPeakBytes;

private final Path folder;
  final Server server;
  final JdbcCatalog catalog;

  Rig() throws IOException {
    folder = Files.createTempDirectory("freshet-bench");
    Freshet.logTo(Path.of(System.getProperty("java.io.tmpdir"), "freshet-bench.log"));
    server = Server.start(folder, Server.Ports.anyOnLoopback(), ConfigFile.of(Configuration.fromMap(Map.of("web.checkpoints.history", "2000", "freshet.index-interval", "1 h"))));
    catalog = server.warehouse().connect();
  }

  /**
   * A new session in a database, which is created if need be, with settings given as keys and
   * values.
   */
  TableEnvironment session(String database, String... settings) {
    TableEnvironment session = server.newSession(settings);
    session.executeSql(
        "CREATE DATABASE IF NOT EXISTS " + database + "; USE " + database);
    return session;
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
      Cluster cluster = new Cluster(server.config());
      cluster.jobs().forEach(job -> cluster.cancel(job.getJobId()));
      thread.join();
      return OptionalDouble.empty();
    }
  }

  /** What a continuous view's job has counted. */
  Map<String, Object> counters(Table view) {
    JobID job = JobID.fromHexString(requireNonNull(view.properties().get(ViewProperties.JOB)));
    return ViewJob.find(job).orElseThrow().client().getAccumulators().join();
  }

  /** The most memory that this process has had, where the system tells. */
static String peakMemory() throws IOException { long bytes = Math.max(earlierPeakBytes, recentPeakBytes()); return bytes == 0 ? "unknown" : String.format(Locale.ROOT, "%.2f GB", bytes / 1e9); }

/** The same since the last reset, or 0. */
static long recentPeakBytes() throws IOException {
Path status = Path.of("/proc/self/status");
return !Files.exists(status) ? 0 : Files.readAllLines(status).stream().filter(line -> line.startsWith("VmHWM")).mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) * 1024).sum(); }

static void resetPeakMemory() throws IOException {
earlierPeakBytes = Math.max(earlierPeakBytes, recentPeakBytes());
Path reset = Path.of("/proc/self/clear_refs");
if (Files.isWritable(reset)) { Files.writeString(reset, "5"); } }

  @Override
  public void close() throws IOException {
    catalog.close();
    server.close();
    FileUtils.deleteDirectory(folder.toFile());
  }
}
