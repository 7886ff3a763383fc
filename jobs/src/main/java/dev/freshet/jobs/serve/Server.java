package dev.freshet.jobs.serve;

import dev.freshet.jobs.cluster.EmbeddedCluster;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.table.api.internal.TableEnvironmentImpl;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.gateway.api.config.SqlGatewayServiceConfigOptions;
import org.apache.flink.table.gateway.api.session.SessionEnvironment;
import org.apache.flink.table.gateway.rest.SqlGatewayRestEndpoint;
import org.apache.flink.table.gateway.rest.util.SqlGatewayRestAPIVersion;
import org.apache.flink.table.gateway.service.SqlGatewayServiceImpl;
import org.apache.flink.table.gateway.service.session.SessionManager;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A warehouse, an embedded Flink cluster and Flink's SQL gateway, in one process. */
@Internal
public final class Server implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Server.class);

  private final Deque<AutoCloseable> parts;
  private final Warehouse warehouse;
  private final Configuration config;
  private final InetSocketAddress gateway;

  private Server(
      Deque<AutoCloseable> parts,
      Warehouse warehouse,
      Configuration config,
      InetSocketAddress gateway) {
    this.parts = parts;
    this.warehouse = warehouse;
    this.config = config;
    this.gateway = gateway;
  }

  /** Starts all, and resumes the warehouse's views. Port 0 is any free one. */
  public static Server start(
      Path directory, String host, int port, int uiPort, Configuration overrides) {
    requireFree(host, port);
    requireFree(host, uiPort);
    Deque<AutoCloseable> parts = new ArrayDeque<>();
    try {
      Warehouse warehouse = Warehouse.open(directory);
      parts.push(warehouse);
      EmbeddedCluster cluster =
          EmbeddedCluster.start(host, uiPort, warehouse.emptyScratchFolder(), overrides);
      parts.push(cluster);
      Configuration config = warehouse.sessionConfig();
      config.set(
          SqlGatewayServiceConfigOptions.SQL_GATEWAY_SESSION_IDLE_TIMEOUT, Duration.ofHours(12));
      config.addAll(cluster.config());

      SessionManager sessions =
          SessionManager.create(
              new org.apache.flink.table.gateway.service.context.DefaultContext(config, List.of()));
      sessions.start();
      parts.push(sessions::stop);
      resumeViews(sessions, config);

      Configuration rest = new Configuration();
      rest.set(RestOptions.ADDRESS, config.get(RestOptions.ADDRESS));
      rest.set(RestOptions.BIND_ADDRESS, host);
      rest.set(RestOptions.BIND_PORT, Integer.toString(port));
      SqlGatewayRestEndpoint endpoint =
          new SqlGatewayRestEndpoint(rest, new SqlGatewayServiceImpl(sessions));
      endpoint.start();
      parts.push(endpoint::stop);
      return new Server(
          parts,
          warehouse,
          config,
          new InetSocketAddress(
              config.get(RestOptions.ADDRESS), endpoint.getServerAddress().getPort()));
    } catch (Exception e) {
      closeAll(parts);
      throw StatementException.from(e instanceof StatementException ? "" : "Cannot start: ", e);
    }
  }

  private static void requireFree(String host, int port) {
    try (ServerSocket socket = new ServerSocket()) {
      socket.bind(new InetSocketAddress(host, port));
    } catch (IOException | IllegalArgumentException e) {
      throw new StatementException(
          "Cannot listen on " + host + " port " + port + ": " + e.getMessage() + ".");
    }
  }

  private static void resumeViews(SessionManager sessions, Configuration config) {
    org.apache.flink.table.gateway.service.session.Session gatewaySession =
        sessions.openSession(
            SessionEnvironment.newBuilder()
                .setSessionEndpointVersion(SqlGatewayRestAPIVersion.V2)
                .build());
    TableEnvironmentInternal tables = gatewaySession.createExecutor().getTableEnvironment();
    CatalogManager catalogs = tables.getCatalogManager();
    Session session =
        new Session(
            catalogs,
            ((PlannerBase) ((TableEnvironmentImpl) tables).getPlanner()).functionCatalog(),
            config);
    for (String catalog : catalogs.listCatalogs()) {
      tryTo(
          "list the views of catalog " + catalog,
          () ->
              session.views(catalog).stream()
                  .filter(View::isContinuous)
                  .forEach(
                      view -> tryTo("resume " + view, () -> ContinuousViews.start(session, view))));
    }
    sessions.closeSession(gatewaySession.getSessionHandle());
  }

  private static void tryTo(String what, AutoCloseable action) {
    try {
      action.close();
    } catch (Exception e) {
      LOG.warn("Cannot {}", what, e);
    }
  }

  public Warehouse warehouse() {
    return warehouse;
  }

  /** The configuration that each session starts with. */
  public Configuration config() {
    return new Configuration(config);
  }

  public InetSocketAddress gateway() {
    return gateway;
  }

  @Override
  public void close() {
    closeAll(parts);
  }

  private static void closeAll(Deque<AutoCloseable> parts) {
    synchronized (parts) {
      while (!parts.isEmpty()) {
        tryTo("stop cleanly", parts.pop());
      }
    }
  }
}
