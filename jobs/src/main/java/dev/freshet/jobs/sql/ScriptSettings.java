package dev.freshet.jobs.sql;

import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.catalog.CatalogManager;
import org.jspecify.annotations.Nullable;

/**
 * The values set inside a text of several statements. The gateway gives each text a copy of its
 * session's configuration, so they are kept here, by the session's catalog manager, for the next.
 */
final class ScriptSettings {
  private static final Map<CatalogManager, Map<String, String>> BY_SESSION = new WeakHashMap<>();

  private ScriptSettings() {}

  static synchronized void remember(CatalogManager session, String key, String value) {
    BY_SESSION.computeIfAbsent(session, unused -> new HashMap<>()).put(key, value);
  }

  /** A null key stands for all. */
  static synchronized void forget(CatalogManager session, @Nullable String key) {
    BY_SESSION
        .getOrDefault(session, new HashMap<>())
        .keySet()
        .removeIf(known -> key == null || known.equals(key));
  }

  static synchronized void restore(CatalogManager session, TableConfig config) {
    BY_SESSION.getOrDefault(session, Map.of()).forEach(config::set);
  }
}
