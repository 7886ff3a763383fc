package dev.freshet.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.apache.flink.annotation.Internal;

/**
 * Runs DuckDB in a process of its own, so that its memory does not count as Freshet's. Each line in
 * is a statement, and each line out its first value.
 */
@Internal
public final class DuckDbProcess implements AutoCloseable {
  private static final String FAILED = "failed: ";

  private final Process process;
  private final BufferedReader replies;
  private final Writer statements;

  DuckDbProcess() throws IOException {
    process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                DuckDbProcess.class.getName())
            .directory(new File(System.getProperty("java.io.tmpdir")))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    replies = process.inputReader(UTF_8);
    statements = process.outputWriter(UTF_8);
  }

  String run(String sql) throws IOException {
    statements.append(sql.replace('\n', ' ')).append('\n').flush();
    String reply = replies.readLine();
    if (reply == null || reply.startsWith(FAILED)) {
      throw new IOException("DuckDB " + reply);
    }
    return reply;
  }

  @Override
  public void close() throws IOException {
    statements.close();
    process.onExit().join();
  }

  public static void main(String[] args) throws IOException, SQLException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:")) {
      for (String sql = in.readLine(); sql != null; sql = in.readLine()) {
        try (java.sql.Statement statement = connection.createStatement()) {
          ResultSet result = statement.execute(sql) ? statement.getResultSet() : null;
          System.out.println(result != null && result.next() ? result.getString(1) : "");
        } catch (SQLException e) {
          System.out.println(FAILED + e.toString().replace('\n', ' '));
        }
      }
    }
  }
}
