package dev.freshet.jobs.cli;

import dev.freshet.jobs.demo.Demo;
import dev.freshet.jobs.serve.ConfigFile;
import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import dev.freshet.jobs.shell.Shell;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.FileUtils;
import picocli.CommandLine;

/** {@code freshet demo}. */
@CommandLine.Command(
    name = "demo",
    description =
        "Backfills TPC-H's query 18 in a scratch warehouse, then changes its base tables.")
final class DemoCommand implements Callable<Integer> {
  @CommandLine.Option(
      names = "--scale",
      description = "TPC-H's scale factor; 1 is six million line items. Default: ${DEFAULT-VALUE}.")
  double scale = 0.17;

  @Override
  public Integer call() throws IOException {
    if (!(scale >= 0.001 && scale <= 100)) {
      throw new StatementException("--scale must be from 0.001 to 100.");
    }
    Path scratch = Files.createTempDirectory("freshet-demo");
    Freshet.logTo(Warehouse.logFile(scratch));
    Server server =
        Server.start(scratch, Server.Ports.anyOnLoopback(), ConfigFile.of(new Configuration()));
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  server.close();
                  FileUtils.deleteDirectoryQuietly(scratch.toFile());
                }));
    try (Shell shell = new Shell(server.gateway())) {
      new Demo(server, shell, System.out).run(scale);
    }
    return 0;
  }
}
