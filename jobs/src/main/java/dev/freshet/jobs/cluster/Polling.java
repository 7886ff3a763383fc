package dev.freshet.jobs.cluster;

import dev.freshet.planner.statement.StatementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.flink.annotation.Internal;

/** Waits for something that only the catalog or the cluster can tell. */
@Internal
public final class Polling {
  private static final long MIN_PAUSE_MILLIS = 5;
  private static final long MAX_PAUSE_MILLIS = 100;

  /** A pause is a small share of the time waited so far, so it adds little to a short wait. */
  private static final long PAUSES_PER_WAIT = 64;

  private Polling() {}

  public static void until(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      long waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
      try {
        Thread.sleep(Math.min(MAX_PAUSE_MILLIS, MIN_PAUSE_MILLIS + waited / PAUSES_PER_WAIT));
      } catch (InterruptedException e) {
        throw StatementException.cancelled();
      }
    }
  }

  public static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (ExecutionException e) {
      throw new CompletionException(e.getCause());
    } catch (InterruptedException e) {
      throw StatementException.cancelled();
    }
  }
}
