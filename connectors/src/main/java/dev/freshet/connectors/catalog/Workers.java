package dev.freshet.connectors.catalog;

import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.util.ThreadPools;

/**
 * Iceberg's shared threads, for work that often takes a millisecond. Iceberg sleeps 10 ms whenever
 * it finds a task not done, and does so ten times in one commit. A task of this pool, when asked,
 * runs on the asker's thread if no other has taken it, and otherwise waits for its own end.
 */
@Internal
public final class Workers extends AbstractExecutorService {
  public static final ExecutorService PLANNING = new Workers(ThreadPools.getWorkerPool());
  public static final ExecutorService DELETES = new Workers(ThreadPools.getDeleteWorkerPool());

  private final ExecutorService pool;

  private Workers(ExecutorService pool) {
    this.pool = pool;
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Runnable work, T result) {
    return new FutureTask<>(work, result) {
      @Override
      public boolean isDone() {
        run();
        try {
          get(1, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException | CancellationException toldByGet) {
          return super.isDone();
        }
        return super.isDone();
      }
    };
  }

  @Override
  public void execute(Runnable work) {
    pool.execute(work);
  }

  @Override
  public void shutdown() {
    throw new UnsupportedOperationException("The pool is shared");
  }

  @Override
  public List<Runnable> shutdownNow() {
    throw new UnsupportedOperationException("The pool is shared");
  }

  @Override
  public boolean isShutdown() {
    return pool.isShutdown();
  }

  @Override
  public boolean isTerminated() {
    return pool.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return pool.awaitTermination(timeout, unit);
  }
}
