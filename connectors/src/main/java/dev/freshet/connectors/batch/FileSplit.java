package dev.freshet.connectors.batch;

import dev.freshet.connectors.catalog.RemoteTables;
import dev.freshet.connectors.catalog.Threads;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.engine.Source;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.jspecify.annotations.Nullable;

/** One file, or a byte range of one, as a split of a plan's scan. */
final class FileSplit implements Source.Split {
  private static final ExecutorService THREADS =
      Executors.newFixedThreadPool(40, Threads.named("freshet-open"));

  private final FileSource source;
  private final FileChange file;
  private final AtomicReference<@Nullable FutureTask<ChangeReader>> prepared =
      new AtomicReference<>();

  FileSplit(FileSource source, FileChange file) {
    this.source = source;
    this.file = file;
  }

  @Override
  public long rows() {
    return file.rows();
  }

  @Override
  public void prepare() {
    if (RemoteTables.isRemote(source.table())) {
      FutureTask<ChangeReader> task =
          new FutureTask<>(
              () -> {
                ChangeReader reader = source.newReader();
                reader.prepare(file);
                return reader;
              });
      prepared.set(task);
      THREADS.execute(task);
    }
  }

  @Override
  public void read(List<RowFilter> filters, RuntimeContext counters, Consumer<Batch> out) {
    try (FileBatches batches = new FileBatches(source, reader(), file, filters, counters)) {
      batches.forEach(out);
    }
  }

  private ChangeReader reader() {
    FutureTask<ChangeReader> task = prepared.getAndSet(null);
    try {
      if (task != null) {
        // If no thread has got to it yet, this one does.
        task.run();
        return task.get();
      }
    } catch (ExecutionException e) {
      // The read itself meets the fault again, and reports it.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the statement was cancelled");
    }
    return source.newReader();
  }
}
