package dev.freshet.jobs.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.jobs.serve.Server;
import dev.freshet.jobs.shell.Prompt;
import dev.freshet.jobs.shell.Shell;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** {@code freshet sql}. */
@CommandLine.Command(
    name = "sql",
    description =
        "Runs SQL: with --warehouse or --config in this process, which also runs the views, or else in a running serve.")
final class SqlCommand implements Callable<Integer> {
  static final String LOOPBACK = "127.0.0.1";
  static final int DEFAULT_PORT = 8083;

  @CommandLine.Option(
      names = "--host",
      description = "The host of a running serve. Default: ${DEFAULT-VALUE}.")
  String host = LOOPBACK;

  @CommandLine.Option(
      names = "--port",
      description = "Its SQL gateway's port. Default: ${DEFAULT-VALUE}.")
  int port = DEFAULT_PORT;

  @CommandLine.Option(
      names = {"-f", "--file"},
      paramLabel = "FILE",
      description = "Runs a script, and stops at its first error.")
  @Nullable Path file;

  @CommandLine.Option(
      names = {"-e", "--execute"},
      paramLabel = "SQL",
      description = "Runs the given statements, after any script.")
  @Nullable String sql;

  @CommandLine.Mixin ServerOptions own;

  @Override
  public Integer call() throws IOException {
    String script = file == null ? "" : read(file);
    Freshet.logTo(
        Path.of(
            System.getProperty("java.io.tmpdir"),
            "freshet-sql-" + System.getProperty("user.name") + ".log"));
    InetSocketAddress gateway =
        own.areGiven()
            ? own.start(Server.Ports.anyOnLoopback()).gateway()
            : new InetSocketAddress(host, port);
    try (Shell shell = new Shell(gateway)) {
      if (file != null || sql != null) {
        shell.runScript(script);
        shell.runScript(Objects.requireNonNullElse(sql, ""));
      } else if (!Shell.onTerminal()) {
        shell.runScript(new String(System.in.readAllBytes(), UTF_8));
      } else {
        Prompt.run(shell);
      }
    }
    return 0;
  }

  static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      String reason =
          e instanceof NoSuchFileException
              ? "no such file"
              : e instanceof CharacterCodingException ? "it is not UTF-8" : e.getMessage();
      throw new StatementException("Cannot read " + file + ": " + reason + ".");
    }
  }
}
