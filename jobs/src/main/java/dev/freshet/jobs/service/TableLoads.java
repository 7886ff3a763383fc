package dev.freshet.jobs.service;

import dev.freshet.connectors.catalog.Threads;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;

/**
 * Loads many tables side by side, and gives up on each that is slow. Iceberg tries a damaged
 * metadata file again for a minute and a half, which a listing must not wait for.
 */
@Internal
public final class TableLoads {
  private static final int AT_ONCE = 8;
  private static final long PATIENCE_SECONDS = 10;

  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("freshet-load"));

  private record Load<K, V>(K key, Future<V> result, long deadline) {}

  TableLoads() {}

  /** The results, in the keys' order. The caller's thread is told of the failures. */
  public <K, V> Map<K, V> ofEach(
      List<K> keys, Function<K, V> load, BiConsumer<K, RuntimeException> failed) {
    Map<K, V> results = new LinkedHashMap<>();
    Deque<Load<K, V>> running = new ArrayDeque<>();
    try {
      for (Iterator<K> left = keys.iterator(); left.hasNext() || !running.isEmpty(); ) {
        while (left.hasNext() && running.size() < AT_ONCE) {
          K key = left.next();
          running.add(
              new Load<>(
                  key,
                  threads.submit(() -> load.apply(key)),
                  System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS)));
        }
        Load<K, V> oldest = running.remove();
        try {
          results.put(
              oldest.key(),
              oldest.result().get(oldest.deadline() - System.nanoTime(), TimeUnit.NANOSECONDS));
        } catch (ExecutionException e) {
          failed.accept(
              oldest.key(),
              e.getCause() instanceof RuntimeException cause
                  ? cause
                  : new StatementException(StatementException.describe(e)));
        } catch (TimeoutException e) {
          failed.accept(
              oldest.key(),
              new StatementException(
                  "it did not load within "
                      + PATIENCE_SECONDS
                      + " s. The catalog may be slow, or a metadata file damaged"));
        }
      }
    } catch (InterruptedException e) {
      throw StatementException.cancelled();
    }
    return results;
  }
}
