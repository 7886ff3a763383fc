package dev.freshet.connectors.batch;

import dev.freshet.connectors.catalog.StagedTable;
import dev.freshet.connectors.catalog.Threads;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.flink.util.function.SupplierWithException;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * A companion's commit that goes on while the next layer is computed. That layer reads the
 * companion as it was, and its change from memory.
 */
@Internal
public final class LateCommit {
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(Threads.named("freshet-commit"));

  public final Table table;

  /** A copy, since one thread at a time may use a table. */
  private final Table before;

  private final PendingChange change;
  private final CompletableFuture<@Nullable Snapshot> result;

  public LateCommit(
      Table table,
      PendingChange change,
      SupplierWithException<@Nullable Snapshot, IOException> commit) {
    this.table = table;
    this.before = new StagedTable(table).table();
    this.change = change;
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    this.result =
        CompletableFuture.supplyAsync(
            () -> {
              try (TemporaryClassLoaderContext unused = TemporaryClassLoaderContext.of(loader)) {
                return commit.get();
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            },
            THREADS);
  }

  /** Whether its change is all that a layer which has recorded the position lacks of the table. */
  public boolean startsAt(Position recorded) {
    Snapshot start = before.currentSnapshot();
    return start != null
        && recorded
            .find(before.uuid().toString())
            .map(SourceState::snapshotId)
            .equals(Optional.of(start.snapshotId()));
  }

  public TableStep step(String name) {
    return TableStep.pending(name, before, before.currentSnapshot(), change);
  }

  /** The new snapshot. It waits even if it is interrupted, and fails as the commit does. */
  public @Nullable Snapshot await() {
    try {
      return result.join();
    } catch (CompletionException e) {
      ExceptionUtils.rethrow(ExceptionUtils.stripCompletionException(e));
      throw e;
    }
  }
}
