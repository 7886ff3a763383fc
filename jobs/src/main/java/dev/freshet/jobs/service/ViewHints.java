package dev.freshet.jobs.service;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * What this process remembers of which tables are views, and of what they read. Another process may
 * have changed either, so a view is loaded before it is used.
 */
@Internal
public final class ViewHints {
  public static final long TRUSTED_MILLIS = 60_000;

  /**
   * What a table was when it was last loaded.
   *
   * @param reads the UUIDs of its base tables; none for a table that is no view
   */
  public record Hint(boolean isView, Set<String> reads, long bytes, long atMillis) {}

  private final Map<ObjectIdentifier, Hint> hints = new ConcurrentHashMap<>();
  private final AtomicLong changes = new AtomicLong();

  ViewHints() {}

  /** To be called when a view of this name comes or goes. */
  public void changed(ObjectIdentifier name) {
    hints.remove(name);
    changes.incrementAndGet();
  }

  /** Rises with each such call. */
  public long changes() {
    return changes.get();
  }

  /** Loads the hint if there is none, or only one that is older than that. */
  public Hint of(ObjectIdentifier name, long oldestMillis, Supplier<Hint> load) {
    Hint hint = hints.get(name);
    if (hint == null || System.currentTimeMillis() - hint.atMillis() > oldestMillis) {
      hint = load.get();
      hints.put(name, hint);
    }
    return hint;
  }
}
