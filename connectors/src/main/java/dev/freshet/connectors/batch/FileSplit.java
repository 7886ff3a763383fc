package dev.freshet.connectors.batch;

import dev.freshet.connectors.catalog.RemoteTables;
import dev.freshet.connectors.catalog.Threads;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.parquet.ParquetFile;
import dev.freshet.connectors.parquet.Positions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.engine.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** One file, or a byte range of one, as a split of a plan's scan. */
final class FileSplit implements Source.Split {
  private static final ExecutorService THREADS =
      Executors.newFixedThreadPool(40, Threads.named("freshet-open"));

  private final FileSource source;
  private final FileChange file;
  private final Positions positions;
  private final AtomicReference<@Nullable FutureTask<ChangeReader>> prepared =
      new AtomicReference<>();

  FileSplit(FileSource source, FileChange file) {
    this(source, file, Positions.ALL);
  }

  private FileSplit(FileSource source, FileChange file, Positions positions) {
    this.source = source;
    this.positions = positions;
    this.file = file;
  }

  @Override
  public long rows() {
    return Math.min(file.rows(), positions.end()) - positions.first();
  }

  /** Only a whole local Parquet file: each part of any other would read what the rest do. */
  @Override
  public List<Source.Split> cut(int parts) {
    DataFile stored = file.task().file();
    if (file.length() < stored.fileSizeInBytes()
        || !ParquetFile.isPlain(stored)
        || RemoteTables.isRemote(source.table())) {
      return List.of(this);
    }
    List<Source.Split> all = new ArrayList<>();
    for (int part = 0; part < parts; part++) {
      long end = part + 1 < parts ? rows() * (part + 1) / parts : Long.MAX_VALUE;
      all.add(new FileSplit(source, file, new Positions(rows() * part / parts, end)));
    }
    return all;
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
    try (FileBatches batches =
        new FileBatches(source, reader(), file, positions, filters, counters)) {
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
