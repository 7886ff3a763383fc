package dev.freshet.operators.engine;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The threads of one run. The caller's own is lane 0. All runs of a process draw the others from
 * one budget, and a lane that gets none runs on the caller's.
 */
@Internal
public final class Lanes {
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "freshet-lane");
            thread.setDaemon(true);
            return thread;
          });

  private static final Semaphore SPARE_THREADS =
      new Semaphore(4 * Runtime.getRuntime().availableProcessors());

  /** A numbered piece of work. */
  @FunctionalInterface
  public interface Work {
    void run(int lane, int piece);
  }

  private final int count;
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private final Set<Thread> working = new HashSet<>();
  private volatile boolean cancelled;

  public Lanes(int count) {
    this.count = count;
  }

  public int count() {
    return count;
  }

  /** Makes the run end soon with a {@link CancellationException}. Any thread may call it. */
  public synchronized void cancel() {
    cancelled = true;
    working.forEach(Thread::interrupt);
  }

  /** Long loops call it, so that they end when the run is cancelled or another lane has failed. */
  void check() {
    if (Thread.interrupted()) {
      cancel();
    }
    if (cancelled || failure.get() != null) {
      throw new CancellationException("the statement was cancelled");
    }
  }

  /** Returns once no lane works any more, and throws the first failure. Calls must not nest. */
  public void forEach(int pieces, Work work) {
    int used = Math.min(count, pieces);
    AtomicInteger next = new AtomicInteger(used);
    IntConsumer loop =
        lane -> {
          try {
            for (int piece = lane; piece < pieces; piece = next.getAndIncrement()) {
              check();
              work.run(lane, piece);
            }
          } catch (Throwable e) {
            failure.compareAndSet(null, e);
          }
        };
    Semaphore ended = new Semaphore(0);
    int granted = 0;
    while (granted + 1 < used && SPARE_THREADS.tryAcquire()) {
      granted++;
    }
    int started = 0;
    try {
      for (; started < granted; started++) {
        start(started + 1, loop, ended);
      }
      loop.accept(0);
      for (int lane = started + 1; lane < used; lane++) {
        loop.accept(lane);
      }
    } finally {
      await(ended, started);
      SPARE_THREADS.release(granted);
    }
    Throwable first = failure.getAndSet(null);
    if (cancelled) {
      check();
    } else if (first != null) {
      org.apache.flink.util.ExceptionUtils.rethrow(first);
    }
  }

  private void start(int lane, IntConsumer loop, Semaphore ended) {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    THREADS.execute(
        () -> {
          try (var unused = org.apache.flink.util.TemporaryClassLoaderContext.of(loader)) {
            setWorking(true);
            loop.accept(lane);
          } finally {
            setWorking(false);
            ended.release();
          }
        });
  }

  private synchronized void setWorking(boolean works) {
    if (works) {
      working.add(Thread.currentThread());
    } else {
      working.remove(Thread.currentThread());
    }
  }

  private void await(Semaphore ended, int lanes) {
    try {
      ended.acquire(lanes);
    } catch (InterruptedException e) {
      cancel();
      ended.acquireUninterruptibly(lanes);
    }
  }
}
