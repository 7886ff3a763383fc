package dev.freshet.jobs.fault;

import static dev.freshet.connectors.TableWriter.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.Removal;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.cluster.Polling;
import dev.freshet.jobs.serve.Warehouse;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Run the long form with {@code -Dfaults=300}, and another history with {@code -Dseed=N}. */
@Tag("slow")
class FaultTest {
  private static final String JOIN =
      "SELECT t.k, COUNT(*) AS n, SUM(%s) AS total, MIN(w) AS low FROM t JOIN u ON t.k = u.k GROUP BY t.k";
  private static final Map<String, String> QUERIES =
      Map.of(
          "joined", JOIN.formatted("v"),
          "copied", "SELECT k, v FROM t",
          "stacked", "SELECT k, MAX(v) AS top FROM copied GROUP BY k");

  private static final String SUMS = "SELECT k, SUM(w) AS total FROM u GROUP BY k";
  private static final String OLD_VIEW = "CREATE MATERIALIZED VIEW x REFRESH MANUAL AS " + SUMS;

  /** What comes before a statement, and the statement during which the server dies. */
  private record Ddl(String before, String statement) {}

  private static final List<Ddl> DDL =
      List.of(
          new Ddl("", OLD_VIEW),
          new Ddl("", "CREATE MATERIALIZED VIEW x AS " + SUMS),
          new Ddl(OLD_VIEW, "CREATE OR REPLACE MATERIALIZED VIEW x AS " + SUMS),
          new Ddl(
              "CREATE MATERIALIZED VIEW x AS " + SUMS,
              "CREATE OR REPLACE MATERIALIZED VIEW x REFRESH MANUAL AS " + SUMS),
          new Ddl(OLD_VIEW, "CREATE INDEX i ON x (k)"),
          new Ddl(OLD_VIEW + "; CREATE INDEX i ON x (k)", "DROP INDEX i"),
          new Ddl(OLD_VIEW + "; CREATE INDEX i ON x (k)", "DROP MATERIALIZED VIEW x"),
          new Ddl("CREATE MATERIALIZED VIEW x AS " + SUMS, "DROP MATERIALIZED VIEW x"),
          new Ddl(
              "CREATE MATERIALIZED VIEW x AS " + SUMS,
              "ALTER MATERIALIZED VIEW x SET ('parallelism' = '2')"));

  /** The short form strikes these first. */
  private static final List<String> FIRST =
      List.of(
          "AFTER_COMMIT FAIL",
          "BEFORE_COMMIT HANG",
          "DRAIN KILL_TASK_MANAGER",
          "FILE_WRITE FAIL",
          "CHECKPOINT KILL_PROCESS",
          "SCAN KILL_TASK_MANAGER",
          "AFTER_COMMIT KILL_PROCESS",
          "CATALOG_READ FAIL",
          "FILE_WRITE FILL_DISK",
          "LOCK 2",
          "DDL 0 1");

  @TempDir Path folder;
  private final Random random = new Random(Long.getLong("seed", 1));

  /** The writer waits while a fault needs the tables to stand still, or the catalog for itself. */
  private final Lock writing = new ReentrantLock(true);

  private final Set<Long> checked = new HashSet<>();
  private int statements;
  private JdbcCatalog catalog;
  private Process server;
  private BufferedReader replies;

  @Test
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void everySnapshotIsRightWhateverFails() throws Exception {
    startServer();
    catalog = new JdbcCatalog();
    catalog.setConf(new org.apache.hadoop.conf.Configuration());
    catalog.initialize("lake", Warehouse.sqliteCatalog(folder));
    AtomicBoolean stop = new AtomicBoolean();
    try {
      sql(
          "CREATE TABLE t (k BIGINT, v BIGINT); CREATE TABLE u (k BIGINT, w BIGINT) WITH ('format-version' = '3'); CREATE TEMPORARY SYSTEM FUNCTION mark AS '"
              + Faults.Mark.class.getName()
              + "'");
      List<TableWriter> tables =
          Stream.of("t", "u").map(name -> new TableWriter(load(name))).toList();
      Random writes = new Random(random.nextLong());
      tables.forEach(
          table -> table.appendAll(Stream.generate(() -> newRow(writes)).limit(300).toList()));
      String options =
          " PROPERTIES ('commit_checkpoint_interval' = '2', 'backfill_rate_limit' = '100') AS ";
      sql(
          "SET background_ddl = true; CREATE MATERIALIZED VIEW joined"
              + options
              + "SELECT k, mark('DRAIN', n) AS n, total, low FROM ("
              + JOIN.formatted("v")
                  .replace("FROM t ", "FROM (SELECT mark('SCAN', k) AS k, v FROM t) AS t ")
              + ");"
              + "CREATE MATERIALIZED VIEW copied"
              + options
              + QUERIES.get("copied")
              + "; CREATE MATERIALIZED VIEW stacked REFRESH DEFERRED ASYNC AS "
              + QUERIES.get("stacked")
              + "; SET background_ddl = false");
      CompletableFuture<Void> writer =
          CompletableFuture.runAsync(() -> write(tables, writes, stop));
      Map<String, Integer> struck = new TreeMap<>();
      for (int i = 0; i < Integer.getInteger("faults", FIRST.size()) && !writer.isDone(); i++) {
        String fault = i < FIRST.size() ? FIRST.get(i) : anyFault(i);
        System.out.println(LocalTime.now(ZoneOffset.UTC) + " fault " + (i + 1) + ": " + fault);
        strike(fault);
        struck.merge(fault.replaceAll(" \\d.*", ""), 1, Integer::sum);
        checkNewSnapshots();
      }
      stop.set(true);
      writer.join();
      sql("FLUSH; REFRESH MATERIALIZED VIEW stacked WITH SYNC MODE");
      checkNewSnapshots();
      assertNothingIsOwnerless();
      QUERIES.forEach(
          (name, query) -> {
            Table view = load(name);
            Oracle.assertCurrent(catalog, view, query);
            // A rebuild would be right too, but none of these faults should cost one.
            assertThat(view.properties()).doesNotContainKey("freshet.rebuilt-because");
            System.out.printf(
                "%s keeps %d of %d snapshots%n",
                name, view.history().size(), view.currentSnapshot().sequenceNumber());
          });
      System.out.println(checked.size() + " snapshots are right after " + struck);
    } finally {
      stop.set(true);
      server.destroyForcibly().waitFor();
      catalog.close();
    }
  }

  /**
   * Each commit waits for the views to come near, so that the history stays short enough to check.
   */
  private void write(List<TableWriter> tables, Random writes, AtomicBoolean stop) {
    while (!stop.get()) {
      writing.lock();
      try {
        for (TableWriter table : tables) {
          int salt = writes.nextInt(40);
          table.update(
              writes.nextInt(4) == 0
                  ? TableWriter.Deletion.COPY_ON_WRITE
                  : TableWriter.Deletion.POSITION,
              row -> row.get(1).equals((long) salt),
              Stream.generate(() -> newRow(writes)).limit(6).toList());
          if (writes.nextInt(6) == 0) {
            table.compact();
          }
        }
      } finally {
        writing.unlock();
      }
      long seen = commits("copied") + commits("joined");
      long patience = System.nanoTime() + 2_000_000_000L;
      Polling.until(
          () ->
              stop.get()
                  || commits("copied") + commits("joined") > seen
                  || System.nanoTime() > patience);
    }
  }

  private static List<Object> newRow(Random random) {
    return row((long) random.nextInt(60), (long) random.nextInt(40));
  }

  /** Before they expire. */
  private void checkNewSnapshots() {
    QUERIES.forEach(
        (name, query) -> {
          Table view = load(name);
          for (Snapshot snapshot : view.snapshots()) {
            if (checked.add(snapshot.snapshotId())) {
              Oracle.assertSnapshot(catalog, view, snapshot, query);
            }
          }
        });
  }

  /** Each hidden table, folder and checkpoint is that of a table that is there. */
  private void assertNothingIsOwnerless() {
    Namespace database = Namespace.of("default");
    assertThat(Removal.unfinished(catalog, database)).isEmpty();
    List<Table> tables =
        new ArrayList<>(catalog.listTables(database).stream().map(catalog::loadTable).toList());
    List<String> owners = tables.stream().map(table -> table.uuid().toString()).toList();
    for (TableIdentifier hidden : HiddenTables.list(catalog, database)) {
      assertThat(owners).as("%s", hidden).anyMatch(owner -> hidden.name().startsWith(owner));
      tables.add(catalog.loadTable(hidden));
    }
    assertThat(
            children(folder.resolve("default"))
                .flatMap(path -> path.endsWith("_freshet") ? children(path) : Stream.of(path)))
        .isSubsetOf(tables.stream().map(table -> Path.of(URI.create(table.location()))).toList());
    assertThat(children(folder.resolve("checkpoints")).map(path -> path.getFileName().toString()))
        .isSubsetOf(owners);
  }

  private static Stream<Path> children(Path folder) {
    return Stream.of(folder.toFile().listFiles()).map(File::toPath);
  }

  private String anyFault(int number) {
    if (number % 150 == 20) {
      return "LOCK 60";
    } else if (number % 10 == 0) {
      return "DDL " + statements++ % DDL.size() + " " + (1 + random.nextInt(9));
    } else if (number % 20 == 5) {
      return "FILE_WRITE FILL_DISK";
    }
    Faults.Point point =
        List.of(Faults.Point.values()).get(random.nextInt(Faults.Point.values().length));
    boolean inExpression = point == Faults.Point.SCAN || point == Faults.Point.DRAIN;
    return point + " " + List.of(Faults.Action.values()).get(random.nextInt(inExpression ? 2 : 4));
  }

  private void strike(String fault) throws Exception {
    List<String> words = List.of(fault.split(" "));
    if (words.get(0).equals("LOCK")) {
      lockCatalog(Integer.parseInt(words.get(1)));
      return;
    } else if (words.get(0).equals("DDL")) {
      dieDuring(DDL.get(Integer.parseInt(words.get(1))), words.get(2));
      return;
    }
    send(fault);
    expect("struck");
    if (fault.endsWith("FILL_DISK")) {
      expect("refused");
      send("release");
    } else if (fault.endsWith("KILL_PROCESS")) {
      server.waitFor();
      startServer();
    } else if (fault.endsWith("HANG")) {
      // One view's commit hangs, and the other's go on.
      if (fault.contains("COMMIT")) {
        long seen = commits("joined") + commits("copied");
        Polling.until(() -> commits("joined") + commits("copied") > seen + 2);
      }
      send("release");
    }
  }

  /** The views have a change to commit meanwhile. */
  private void lockCatalog(int seconds) throws Exception {
    writing.lock();
    try (Connection other =
            DriverManager.getConnection(Warehouse.sqliteCatalog(folder).get("uri"));
        Statement sql = other.createStatement()) {
      new TableWriter(load("t")).append(newRow(random));
      sql.execute("PRAGMA busy_timeout = 30000");
      sql.execute("BEGIN EXCLUSIVE");
      // How long the fault lasts, not a wait for anything.
      TimeUnit.SECONDS.sleep(seconds);
      sql.execute("ROLLBACK");
    } finally {
      writing.unlock();
    }
  }

  private void dieDuring(Ddl ddl, String write) throws Exception {
    if (!ddl.before().isEmpty()) {
      sql(ddl.before());
    }
    send("die " + write + " " + ddl.statement());
    expect("struck");
    server.waitFor();
    startServer();
    sql("WAIT");
    boolean isThere = catalog.tableExists(TableIdentifier.of("default", "x"));
    if (!ddl.before().isEmpty() && !ddl.statement().startsWith("DROP MATERIALIZED")) {
      assertThat(isThere).as("the view after a kill during %s", ddl.statement()).isTrue();
    }
    if (isThere) {
      Table view = load("x");
      Oracle.assertSnapshot(catalog, view, view.currentSnapshot(), SUMS);
    }
    sql("DROP MATERIALIZED VIEW IF EXISTS x");
    assertNothingIsOwnerless();
  }

  private long commits(String view) {
    Snapshot last = load(view).currentSnapshot();
    return last == null ? 0 : last.sequenceNumber();
  }

  private Table load(String name) {
    return catalog.loadTable(TableIdentifier.of("default", name));
  }

  private void startServer() throws IOException {
    server =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx1g",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Faults.class.getName(),
                folder.toString())
            .redirectError(ProcessBuilder.Redirect.appendTo(new File("target/faults.log")))
            .start();
    replies = server.inputReader(UTF_8);
    expect("done");
  }

  private void sql(String text) throws IOException {
    send("sql " + text);
    expect("done");
  }

  private void send(String line) throws IOException {
    server.outputWriter(UTF_8).append(line).append('\n').flush();
  }

  private void expect(String reply) throws IOException {
    Process patientFor = server;
    CompletableFuture<Void> giveUp =
        CompletableFuture.runAsync(
            patientFor::destroyForcibly, CompletableFuture.delayedExecutor(2, TimeUnit.MINUTES));
    for (String line = replies.readLine(); !reply.equals(line); line = replies.readLine()) {
      assertThat(line)
          .as("the server ended before it said '%s'; see target/faults.log", reply)
          .isNotNull();
    }
    giveUp.cancel(false);
  }
}
