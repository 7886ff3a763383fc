package dev.freshet.jobs.service;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;

/**
 * What this process remembers of its catalogs' views, and of what they read. Another process may
 * have changed either, so a view is loaded before it is used.
 */
@Internal
public final class ViewHints {
  /**
   * What a view was when it was last loaded.
   *
   * @param reads the UUIDs of its base tables; none if it could not be loaded
   */
  public record Hint(Set<String> reads, long bytes) {}

  private final Cache<ObjectIdentifier, Hint> hints =
      Caffeine.newBuilder().expireAfterWrite(Duration.ofMinutes(1)).build();
  private final Map<List<Object>, AtomicReference<List<String>>> unmarked =
      new ConcurrentHashMap<>();
  private final Set<Consumer<ObjectIdentifier>> listeners = new CopyOnWriteArraySet<>();

  ViewHints() {}

  /** To be called when a view or an index of this name comes or goes. */
  public void changed(ObjectIdentifier name) {
    hints.invalidate(name);
    listeners.forEach(listener -> listener.accept(name));
  }

  /** Passes each such name on, until the result is run. */
  public Runnable listen(Consumer<ObjectIdentifier> listener) {
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  public Optional<Hint> of(ObjectIdentifier name) {
    return Optional.ofNullable(hints.getIfPresent(name));
  }

  public void put(ObjectIdentifier name, Set<String> reads, long bytes) {
    hints.put(name, new Hint(reads, bytes));
  }

  /** The result of this process's one search of a database for views that have no mark. */
  public List<String> unmarked(List<Object> database, Supplier<List<String>> search) {
    AtomicReference<List<String>> result =
        unmarked.computeIfAbsent(database, unused -> new AtomicReference<>());
    synchronized (result) {
      List<String> found = Optional.ofNullable(result.get()).orElseGet(search);
      result.set(found);
      return found;
    }
  }
}
