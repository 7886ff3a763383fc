package dev.freshet.jobs.cli;

import dev.freshet.jobs.serve.ConfigFile;
import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** The options of each command that starts a server. */
final class ServerOptions {
  @CommandLine.Option(
      names = "--warehouse",
      paramLabel = "DIR",
      description =
          "The folder of the catalog and its tables. With a catalog in --config, only of the log and scratch files.")
  @Nullable Path warehouse;

  @CommandLine.Option(
      names = "--config",
      paramLabel = "FILE",
      description =
          "A YAML file that names a catalog, storage for checkpoints, and Flink's options.")
  @Nullable Path config;

  @CommandLine.Option(
      names = "-D",
      paramLabel = "KEY=VALUE",
      description = "A Flink option for the cluster and its sessions.")
  Map<String, String> options = new HashMap<>();

  @CommandLine.Option(
      names = "--databases",
      paramLabel = "NAME",
      split = ",",
      description = "The databases whose views are kept fresh. Default: all.")
  Set<String> databases = new HashSet<>();

  boolean areGiven() {
    return warehouse != null || config != null;
  }

  /** The server stops when the JVM does. */
  Server start(Server.Ports ports) throws IOException {
    Path folder = warehouse != null ? warehouse : Files.createTempDirectory("freshet");
    Freshet.logTo(Warehouse.logFile(folder));
    ConfigFile file = config == null ? ConfigFile.of(new Configuration()) : ConfigFile.read(config);
    if (warehouse == null && file.catalog().isEmpty()) {
      throw new StatementException("Give --warehouse DIR, or --config FILE with a catalog in it.");
    }
    file.flink().addAll(Configuration.fromMap(options));
    Server server = Server.start(folder, ports, file.lookingAfter(databases));
    Runtime.getRuntime().addShutdownHook(new Thread(server::close));
    return server;
  }
}
