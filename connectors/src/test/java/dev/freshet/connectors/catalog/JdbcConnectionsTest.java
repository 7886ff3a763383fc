package dev.freshet.connectors.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(30)
class JdbcConnectionsTest {
  @TempDir Path folder;

  @Test
  void aLockIsAwaitedUpToTheTimeoutAndAnInterruptIsKept() throws Exception {
    String uri = "jdbc:sqlite:" + folder.resolve("catalog.db");
    try (Connection other = DriverManager.getConnection(uri);
        JdbcConnections hasty = new JdbcConnections(Map.of("uri", uri, "jdbc.busy_timeout", "20"));
        JdbcConnections patient = new JdbcConnections(Map.of("uri", uri + "?busy_timeout=60000"))) {
      execute(other, "CREATE TABLE t (k INT)");
      execute(other, "BEGIN EXCLUSIVE");
      assertThatThrownBy(() -> hasty.run(own -> execute(own, "INSERT INTO t VALUES (1)")))
          .hasMessageContaining("SQLITE_BUSY");

      FutureTask<Boolean> write =
          new FutureTask<>(
              () -> {
                Thread.currentThread().interrupt();
                patient.run(own -> execute(own, "INSERT INTO t VALUES (2)"));
                return Thread.interrupted();
              });
      Thread writer = new Thread(write);
      writer.start();
      while (writer.getState() != Thread.State.TIMED_WAITING) {
        assertThat(write).isNotDone();
      }
      execute(other, "COMMIT");
      assertThat(write.get()).isTrue();
    }
  }

  private static boolean execute(Connection connection, String text) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(text);
    }
  }
}
