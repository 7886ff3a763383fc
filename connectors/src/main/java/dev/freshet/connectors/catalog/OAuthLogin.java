package dev.freshet.connectors.catalog;

import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.HTTPHeaders;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.RESTClient;
import org.apache.iceberg.rest.auth.AuthConfig;
import org.apache.iceberg.rest.auth.AuthManager;
import org.apache.iceberg.rest.auth.AuthSession;
import org.apache.iceberg.rest.auth.DefaultAuthSession;
import org.apache.iceberg.rest.auth.OAuth2Properties;
import org.apache.iceberg.rest.auth.OAuth2Util;
import org.apache.iceberg.rest.responses.OAuthTokenResponse;

/**
 * OAuth's client credentials for a REST catalog, for {@code rest.auth.type}. Iceberg renews a token
 * on a timer that stops for good when one renewal fails, which a process that runs for months would
 * not outlive. Here each request that finds the token half spent fetches a new one.
 */
@Internal
public final class OAuthLogin implements AuthManager {
  /** Iceberg calls this with the catalog's name. */
  public OAuthLogin(String unused) {}

  @Override
  public AuthSession catalogSession(RESTClient client, Map<String, String> options) {
    return new Session(
        client.withAuthSession(AuthSession.EMPTY), AuthConfig.fromProperties(options));
  }

  /** A server may hand out a token of its own with a table. */
  @Override
  public AuthSession tableSession(
      TableIdentifier table, Map<String, String> options, AuthSession catalog) {
    String token = options.get(OAuth2Properties.TOKEN);
    return token == null ? catalog : bearing(token);
  }

  private static AuthSession bearing(String token) {
    return DefaultAuthSession.of(HTTPHeaders.of(OAuth2Util.authHeaders(token)));
  }

  @Override
  public void close() {}

  private static final class Session implements AuthSession {
    private final RESTClient client;
    private final AuthConfig config;
    private AuthSession current = AuthSession.EMPTY;
    private long renewAt;
    private long expiresAt;

    Session(RESTClient client, AuthConfig config) {
      this.client = client;
      this.config = config;
    }

    @Override
    public synchronized HTTPRequest authenticate(HTTPRequest request) {
      long now = System.currentTimeMillis();
      if (now >= renewAt) {
        try {
          renew(now);
        } catch (RuntimeException e) {
          if (now >= expiresAt) {
            throw e;
          }
          renewAt = (now + expiresAt) / 2;
        }
      }
      return current.authenticate(request);
    }

    private void renew(long now) {
      OAuthTokenResponse response =
          OAuth2Util.fetchToken(
              client,
              Map.of(),
              config.credential(),
              config.scope(),
              config.oauth2ServerUri(),
              config.optionalOAuthParams());
      long lifetime =
          response.expiresInSeconds() == null
              ? OAuth2Properties.TOKEN_EXPIRES_IN_MS_DEFAULT
              : TimeUnit.SECONDS.toMillis(response.expiresInSeconds());
      current = bearing(response.token());
      renewAt = now + lifetime / 2;
      expiresAt = now + lifetime;
    }

    @Override
    public void close() {}
  }
}
