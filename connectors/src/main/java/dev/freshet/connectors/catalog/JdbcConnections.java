package dev.freshet.connectors.catalog;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.jdbc.JdbcClientPool;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.sqlite.BusyHandler;
import org.sqlite.SQLiteConnection;

/** A JDBC catalog's connections. Those to SQLite notice soon that a lock is free again. */
@Internal
public class JdbcConnections extends JdbcClientPool {
  public JdbcConnections(Map<String, String> options) {
    super(options.get(CatalogProperties.URI), options);
  }

  @Override
  protected Connection newClient() {
    Connection connection = super.newClient();
    if (connection instanceof SQLiteConnection) {
      try (Statement statement = connection.createStatement();
          ResultSet timeout = statement.executeQuery("PRAGMA busy_timeout")) {
        timeout.next();
        BusyHandler.setHandler(connection, new ShortPauses(timeout.getLong(1)));
      } catch (SQLException e) {
        close(connection);
        throw new UncheckedSQLException(e, "Failed to set up a connection to SQLite");
      }
    }
    return connection;
  }

  /** SQLite's own pauses of 1, 2, 5 and 10 ms are long beside the commit that they wait for. */
  private static final class ShortPauses extends BusyHandler {
    private static final long LEAST_NANOS = 100_000;
    private static final long MOST_NANOS = 100_000_000;

    /** A pause is at most this part of the wait so far. */
    private static final int PARTS = 16;

    private final long timeoutNanos;
    private long start;

    ShortPauses(long timeoutMillis) {
      this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMillis);
    }

    /** Returns 0 to give up. */
    @Override
    protected int callback(int earlierCalls) {
      if (earlierCalls == 0) {
        start = System.nanoTime();
      }
      long waited = System.nanoTime() - start;
      if (waited >= timeoutNanos) {
        return 0;
      }
      // A cancelled statement must still be able to clean up, and would otherwise spin.
      boolean wasInterrupted = Thread.interrupted();
      LockSupport.parkNanos(Math.min(MOST_NANOS, Math.max(LEAST_NANOS, waited / PARTS)));
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
      return 1;
    }
  }
}
