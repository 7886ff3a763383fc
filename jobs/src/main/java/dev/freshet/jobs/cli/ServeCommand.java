package dev.freshet.jobs.cli;

import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.serve.Warehouse;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.RestOptions;
import picocli.CommandLine;

/** {@code freshet serve}. */
@CommandLine.Command(
    name = "serve",
    description = "Runs a warehouse's views, with Flink's SQL gateway and web UI.",
    showDefaultValues = true)
final class ServeCommand implements Callable<Integer> {
  @CommandLine.Option(
      names = "--warehouse",
      required = true,
      paramLabel = "DIR",
      description = "The folder of the catalog and its tables.",
      showDefaultValue = CommandLine.Help.Visibility.NEVER)
  Path warehouse = Path.of("");

  @CommandLine.Option(names = "--port", description = "The SQL gateway's port.")
  int port = SqlCommand.DEFAULT_PORT;

  @CommandLine.Option(
      names = "--ui-port",
      paramLabel = "PORT",
      description = "The port of Flink's REST API and web UI.")
  int uiPort = 8081;

  @CommandLine.Option(
      names = "--bind",
      paramLabel = "ADDRESS",
      description = "Where to listen. Neither port asks for a login.")
  String bind = SqlCommand.LOOPBACK;

  @CommandLine.Mixin FlinkOptions flink;

  @Override
  public Integer call() throws InterruptedException {
    Server server = flink.start(warehouse, bind, port, uiPort);
    String host = server.gateway().getHostString();
    System.out.println("SQL gateway: http://" + host + ":" + server.gateway().getPort());
    System.out.println("Flink UI:    http://" + host + ":" + server.config().get(RestOptions.PORT));
    System.out.println("Log:         " + Warehouse.logFile(warehouse));
    Thread.currentThread().join();
    return 0;
  }
}
