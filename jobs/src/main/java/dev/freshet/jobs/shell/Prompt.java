package dev.freshet.jobs.shell;

import dev.freshet.planner.statement.SqlText;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.UserInterruptException;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;

/** Reads statements from a terminal, with line editing and a history. */
@Internal
public final class Prompt {
  private Prompt() {}

  public static void run(Shell shell) throws IOException {
    try (Terminal terminal = TerminalBuilder.builder().dumb(true).build()) {
      LineReader reader =
          LineReaderBuilder.builder()
              .terminal(terminal)
              .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
              .variable(
                  LineReader.HISTORY_FILE,
                  Path.of(System.getProperty("user.home"), ".freshet_history"))
              .build();
      Thread main = Thread.currentThread();
      terminal.handle(Terminal.Signal.INT, signal -> main.interrupt());
      terminal
          .writer()
          .println("End a statement with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.");
      String typed = "";
      while (true) {
        try {
          typed += reader.readLine(typed.isEmpty() ? "freshet> " : "      -> ") + "\n";
          if (typed.matches("(?i)\\s*(quit|exit)\\s*;?\\s*")) {
            return;
          }
          List<SqlText> statements = SqlText.split(typed);
          if (statements.stream().allMatch(SqlText::isTerminated)) {
            typed = "";
            statements.forEach(shell::run);
          }
        } catch (StatementException e) {
          // A Ctrl-C that came late must not cancel the next statement.
          Thread.interrupted();
          terminal.writer().println("Error: " + e.getMessage());
        } catch (UserInterruptException e) {
          typed = "";
        } catch (EndOfFileException e) {
          return;
        }
      }
    }
  }
}
