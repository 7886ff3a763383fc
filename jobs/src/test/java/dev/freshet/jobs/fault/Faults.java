package dev.freshet.jobs.fault;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.connectors.catalog.WarehouseFileIO;
import dev.freshet.jobs.serve.ConfigFile;
import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import dev.freshet.jobs.service.ViewService;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;

/**
 * Strikes a server from within, at a chosen point of its work. A line {@code POINT ACTION} on its
 * input arms one fault, and it prints {@code struck} when that has happened. A line {@code die N
 * SQL} runs a statement, and dies at its Nth write or else at its end.
 */
public final class Faults {
  enum Point {
    SCAN,
    DRAIN,
    CHECKPOINT,
    BEFORE_COMMIT,
    AFTER_COMMIT,
    CATALOG_READ,
    FILE_READ,
    FILE_WRITE
  }

  enum Action {
    KILL_PROCESS,
    KILL_TASK_MANAGER,
    FAIL,
    HANG,
    /** From then on no file can be written. */
    FILL_DISK
  }

  private record Armed(Point point, Action action) {}

  /** A hang or a full disk lasts until the line {@code release}. */
  private static final Semaphore RELEASED = new Semaphore(0);

  private static final AtomicReference<Armed> ARMED = new AtomicReference<>();
  private static final AtomicInteger REFUSED_WRITES = new AtomicInteger();
  private static final ThreadLocal<Integer> WRITES_LEFT =
      ThreadLocal.withInitial(() -> Integer.MAX_VALUE);
  private static volatile boolean isDiskFull;
  private static volatile Server server;

  /**
   * Its thread is started by the main one, so that it inherits nothing from the task that it ends.
   */
  private static final ThreadPoolExecutor KILLER = new ScheduledThreadPoolExecutor(1);

  private Faults() {}

  /** Serves the warehouse in the given folder. */
  public static void main(String[] args) throws Exception {
    KILLER.prestartCoreThread();
    Path folder = Path.of(args[0]);
    Map<String, String> catalog = new HashMap<>(Warehouse.sqliteCatalog(folder));
    catalog.put("catalog-impl", FaultyCatalog.class.getName());
    catalog.put("io-impl", FaultyFiles.class.getName());
    Configuration flink =
        Configuration.fromMap(
            Map.of(
                "freshet.barrier-interval",
                "250 ms",
                "execution.checkpointing.dir",
                "faulty://" + folder.resolve("checkpoints"),
                "restart-strategy.exponential-delay.initial-backoff",
                "100 ms",
                "restart-strategy.exponential-delay.max-backoff",
                "200 ms",
                "restart-strategy.exponential-delay.attempts-before-reset-backoff",
                "1000"));
    server =
        Server.start(
            folder,
            Server.Ports.anyOnLoopback(),
            new ConfigFile(catalog, flink, Map.of(), Set.of()));
    TableEnvironment session = server.newSession();
    System.out.println("done");
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      List<String> words = List.of(line.split(" ", 2));
      switch (words.get(0)) {
        case "release" -> {
          RELEASED.release(isDiskFull ? 0 : 1);
          isDiskFull = false;
        }
        case "die" -> {
          List<String> rest = List.of(words.get(1).split(" ", 2));
          WRITES_LEFT.set(Integer.valueOf(rest.get(0)));
          session.executeSql(rest.get(1));
          die();
        }
        case "sql" -> {
          session.executeSql(words.get(1));
          System.out.println("done");
        }
        default -> ARMED.set(new Armed(Point.valueOf(words.get(0)), Action.valueOf(words.get(1))));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static void die() {
    System.out.println("struck");
    Runtime.getRuntime().halt(137);
  }

  /** At each write to a file or to the catalog. */
  private static void countWrite() {
    WRITES_LEFT.set(WRITES_LEFT.get() - 1);
    if (WRITES_LEFT.get() == 0) {
      die();
    }
  }

  private static void at(Point point) {
    if (isDiskFull && (point == Point.FILE_WRITE || point == Point.CHECKPOINT)) {
      if (REFUSED_WRITES.incrementAndGet() == 8) {
        System.out.println("refused");
      }
      throw new UncheckedIOException(new IOException("No space left on device"));
    }
    Armed armed = ARMED.get();
    if (armed == null || armed.point() != point || !ARMED.compareAndSet(armed, null)) {
      return;
    }
    System.out.println("struck");
    try {
      switch (armed.action()) {
        case KILL_PROCESS -> Runtime.getRuntime().halt(137);
        case KILL_TASK_MANAGER -> {
          FutureTask<Object> kill =
              new FutureTask<>(
                  () -> {
                    ViewService.get()
                        .cluster(server.config())
                        .embedded()
                        .orElseThrow()
                        .replaceTaskManager();
                    return null;
                  });
          KILLER.execute(kill);
          // The task stays at this point until it is interrupted. The bound is for a thread that no
          // task owns.
          kill.get(2, TimeUnit.SECONDS);
        }
        case FAIL ->
            throw new UncheckedIOException(new IOException("an injected fault at " + point));
        case HANG -> RELEASED.acquire();
        case FILL_DISK -> {
          REFUSED_WRITES.set(0);
          isDiskFull = true;
        }
      }
    } catch (InterruptedException | ExecutionException | java.util.concurrent.TimeoutException e) {
      throw new UncheckedIOException(new IOException("killed at " + point, e));
    }
  }

  /** A function that marks the place in a plan where it stands. */
  public static final class Mark extends ScalarFunction {
    public Long eval(String point, Long value) {
      try {
        at(Point.valueOf(point));
      } catch (UncheckedIOException killed) {
        // An expression's failure would fail the view for good.
        throw new AssertionError(killed);
      }
      return value;
    }
  }

  public static final class FaultyCatalog extends JdbcCatalog {
    @Override
    public boolean dropTable(TableIdentifier name, boolean purge) {
      countWrite();
      boolean dropped = super.dropTable(name, purge);
      countWrite();
      return dropped;
    }

    @Override
    protected TableOperations newTableOps(TableIdentifier name) {
      TableOperations real = super.newTableOps(name);
      return (TableOperations)
          java.lang.reflect.Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {TableOperations.class},
              (proxy, method, arguments) -> {
                boolean commit =
                    method.getName().equals("commit")
                        && Thread.currentThread().getName().matches("Commit.*|freshet-upkeep.*");
                if (commit || method.getName().equals("refresh")) {
                  at(commit ? Point.BEFORE_COMMIT : Point.CATALOG_READ);
                }
                try {
                  Object result = method.invoke(real, arguments);
                  if (method.getName().equals("commit")) {
                    countWrite();
                  }
                  if (commit) {
                    at(Point.AFTER_COMMIT);
                  }
                  return result;
                } catch (InvocationTargetException e) {
                  throw e.getCause();
                }
              });
    }
  }

  public static final class FaultyFiles extends HadoopFileIO {
    @Override
    public void setConf(org.apache.hadoop.conf.Configuration conf) {
      WarehouseFileIO plain = new WarehouseFileIO();
      plain.setConf(conf);
      super.setConf(plain.getConf());
    }

    @Override
    public org.apache.iceberg.io.InputFile newInputFile(String path, long length) {
      at(Point.FILE_READ);
      return super.newInputFile(path, length);
    }

    @Override
    public OutputFile newOutputFile(String path) {
      at(Point.FILE_WRITE);
      OutputFile file = super.newOutputFile(path);
      if (path.endsWith(".metadata.json") && WRITES_LEFT.get() == 1) {
        // The file is there, and the catalog has not heard of it.
        IOUtils.closeQuietly(file.create());
      }
      countWrite();
      return file;
    }
  }

  /** Local files under the scheme {@code faulty}, for checkpoints. */
  public static final class FaultyCheckpoints
      implements org.apache.flink.core.fs.FileSystemFactory {
    @Override
    public String getScheme() {
      return "faulty";
    }

    @Override
    public org.apache.flink.core.fs.FileSystem create(URI uri) {
      return new org.apache.flink.core.fs.local.LocalFileSystem() {
        @Override
        public org.apache.flink.core.fs.FSDataOutputStream create(
            org.apache.flink.core.fs.Path path, org.apache.flink.core.fs.FileSystem.WriteMode mode)
            throws IOException {
          try {
            at(Point.CHECKPOINT);
          } catch (UncheckedIOException e) {
            throw e.getCause();
          }
          return super.create(path, mode);
        }

        @Override
        public org.apache.flink.core.fs.local.LocalRecoverableWriter createRecoverableWriter()
            throws IOException {
          try {
            at(Point.CHECKPOINT);
          } catch (UncheckedIOException e) {
            throw e.getCause();
          }
          return super.createRecoverableWriter();
        }
      };
    }
  }
}
