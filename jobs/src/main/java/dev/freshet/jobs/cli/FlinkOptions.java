package dev.freshet.jobs.cli;

import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import picocli.CommandLine;

/** The options of each command that starts a server. */
final class FlinkOptions {
  @CommandLine.Option(
      names = "-D",
      paramLabel = "KEY=VALUE",
      description = "A Flink option for the embedded cluster and its sessions.")
  Map<String, String> options = new HashMap<>();

  /** The server stops when the JVM does. */
  Server start(Path warehouse, String host, int port, int uiPort) {
    Freshet.logTo(Warehouse.logFile(warehouse));
    Server server = Server.start(warehouse, host, port, uiPort, Configuration.fromMap(options));
    Runtime.getRuntime().addShutdownHook(new Thread(server::close));
    return server;
  }
}
