package dev.freshet.jobs.cli;

import dev.freshet.planner.statement.StatementException;
import java.nio.file.Path;
import org.apache.flink.annotation.Internal;
import picocli.CommandLine;

/** The entry point of {@code bin/freshet}. */
@Internal
@CommandLine.Command(
    name = "freshet",
    description = "Materialized views over Apache Iceberg, kept fresh by Apache Flink.",
    subcommands = {
      DemoCommand.class,
      ServeCommand.class,
      SqlCommand.class,
      InstallCommands.Install.class,
      InstallCommands.Uninstall.class
    },
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    version = "Freshet 0.1.0")
public final class Freshet {
  private Freshet() {}

  public static void main(String[] args) {
    // Libraries that log through the JDK would write among a command's own output.
    java.util.logging.LogManager.getLogManager().reset();
    CommandLine commands =
        new CommandLine(new Freshet())
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  System.err.println(StatementException.describe(failure));
                  return 1;
                });
    System.exit(commands.execute(args));
  }

  /** It must be called before anything logs. */
  public static void logTo(Path file) {
    System.setProperty("freshet.log", file.toAbsolutePath().toString());
  }
}
