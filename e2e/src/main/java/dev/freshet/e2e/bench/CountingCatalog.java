package dev.freshet.e2e.bench;

import dev.freshet.connectors.catalog.EnvironmentCatalogs;
import dev.freshet.connectors.catalog.JdbcConnections;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ClientPool;

/** A JDBC catalog that counts the requests that it sends to its database. */
@Internal
public final class CountingCatalog extends EnvironmentCatalogs.Jdbc {
  static final AtomicLong CALLS = new AtomicLong();

  public CountingCatalog() {
    super(
        properties ->
            new JdbcConnections(properties) {
              @Override
              public <R> R run(ClientPool.Action<R, Connection, SQLException> action, boolean retry)
                  throws SQLException, InterruptedException {
                CALLS.incrementAndGet();
                return super.run(action, retry);
              }
            });
  }
}
