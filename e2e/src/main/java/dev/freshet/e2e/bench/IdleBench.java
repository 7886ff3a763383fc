package dev.freshet.e2e.bench;

import dev.freshet.jobs.cluster.Polling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import picocli.CommandLine;

/** {@code bench idle}: what views cost while nothing changes, in a catalog of many tables. */
@CommandLine.Command(
    name = "idle",
    description = "Continuous views on tables that do not change.",
    showDefaultValues = true)
final class IdleBench implements Callable<Integer> {
  private static final String DATABASE = "idle";
  private static final int BASES = 10;
  private static final int DATABASES = 20;

  @CommandLine.Option(names = "--views", description = "The continuous views.")
  int views = 100;

  @CommandLine.Option(names = "--tables", description = "The tables of the whole catalog.")
  int tables = 10_000;

  @CommandLine.Option(names = "--seconds", description = "How long to watch.")
  int seconds = 120;

  @CommandLine.Option(names = "--settle", description = "The seconds to wait before that.")
  int settle = 65;

  private final Random random = new Random(1);

  @Override
  public Integer call() throws Exception {
    Path folder = Files.createTempDirectory("freshet-bench");
    try {
      try (Rig rig = new Rig(folder, Rig.REMOTE)) {
        create(rig);
      }
      long start = System.nanoTime();
      try (Rig rig = new Rig(folder, Rig.REMOTE)) {
        double ready = (System.nanoTime() - start) / 1e9;
        TableEnvironment session = rig.session(DATABASE);
        Polling.until(() -> allRun(session));
        System.out.printf(
            Locale.ROOT,
            "%d views on %d of %d tables: serve is ready after %.1f s, and all run after %.1f s%n",
            views,
            BASES,
            tables,
            ready,
            (System.nanoTime() - start) / 1e9);
        // Each job takes one checkpoint, and the supervisor then removes those of the last start.
        Thread.sleep(1000L * settle);
        watch(rig);
        change(rig);
      }
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
    return 0;
  }

  private boolean allRun(TableEnvironment session) {
    return CollectionUtil.iteratorToList(session.executeSql("SHOW JOBS").collect()).stream()
            .filter(job -> job.toString().contains("RUNNING"))
            .count()
        == views;
  }

  private void create(Rig rig) {
    TableEnvironment session = rig.session(DATABASE, "background_ddl", "true");
    Schema schema = new Schema(Types.NestedField.optional(1, "k", Types.LongType.get()));
    IntStream.range(1, DATABASES).forEach(i -> rig.catalog.createNamespace(databaseOf(i)));
    for (int i = BASES; i < tables; i++) {
      rig.catalog.createTable(TableIdentifier.of(databaseOf(i % DATABASES), "other" + i), schema);
    }
    for (int i = 0; i < BASES; i++) {
      session.executeSql("CREATE TABLE t" + i + " (k BIGINT, v BIGINT)");
      write(rig, i);
    }
    for (int i = 0; i < views; i++) {
      session.executeSql(
          "CREATE MATERIALIZED VIEW v"
              + i
              + " PROPERTIES ('commit_checkpoint_interval' = '1') AS "
              + query(i));
    }
    session.executeSql("WAIT");
  }

  private static Namespace databaseOf(int number) {
    return Namespace.of(number == 0 ? DATABASE : "other" + number);
  }

  private static String query(int view) {
    return "SELECT k, SUM(v) AS total FROM t" + view % BASES + " WHERE v > " + view + " GROUP BY k";
  }

  private void write(Rig rig, int table) {
    Rig.append(
        rig.table(DATABASE, "t" + table),
        random.longs(200, 0, 5000).mapToObj(v -> GenericRowData.of(v % 50, v)));
  }

  private void watch(Rig rig) throws IOException, InterruptedException {
    List<Path> checkpoints = filesIn(rig.checkpoints());
    RemoteFiles.takeCounts();
    long calls = CountingCatalog.CALLS.get();
    Duration processor = processorTime();
    Thread.sleep(1000L * seconds);
    double cores = processorTime().minus(processor).toMillis() / (1000.0 * seconds);
    double rate = (double) (CountingCatalog.CALLS.get() - calls) / seconds;
    Map<String, Long> requests = RemoteFiles.takeCounts();
    System.out.printf(
        Locale.ROOT,
        "Idle for %d s: %.1f catalog calls a second, %.3f cores, storage requests %s, checkpoints %s%n",
        seconds,
        rate,
        cores,
        requests,
        checkpoints.equals(filesIn(rig.checkpoints())) ? "unchanged" : "WRITTEN");
  }

  private static Duration processorTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted().toList();
    }
  }

  /** Changes each table once, and times the commits of all its views. */
  private void change(Rig rig) throws Exception {
    List<Long> delays = new ArrayList<>();
    try (DuckDb duckdb = new DuckDb()) {
      for (int base = 0; base < BASES; base++) {
        Thread.sleep(random.nextInt(1000));
        Map<Integer, Table> readers =
            IntStream.iterate(base, view -> view < views, view -> view + BASES)
                .boxed()
                .collect(Collectors.toMap(view -> view, view -> rig.table(DATABASE, "v" + view)));
        write(rig, base);
        Table table = rig.table(DATABASE, "t" + base);
        long written = table.currentSnapshot().timestampMillis();
        for (Table view : readers.values()) {
          Polling.until(
              () -> {
                view.refresh();
                return view.currentSnapshot().timestampMillis() > written;
              });
          delays.add(view.currentSnapshot().timestampMillis() - written);
        }
        duckdb.attach("t" + base, table);
        for (Map.Entry<Integer, Table> view : readers.entrySet()) {
          duckdb.requireEqual(view.getValue(), query(view.getKey()));
        }
      }
    }
    delays.sort(null);
    System.out.printf(
        Locale.ROOT,
        "A change reaches a view in %.2f s in the median, and in %.2f s at most%n",
        delays.get(delays.size() / 2) / 1e3,
        delays.get(delays.size() - 1) / 1e3);
  }
}
