package dev.freshet.operators;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.engine.Lanes;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.junit.jupiter.api.Test;

class LanesTest {
  @Test
  void moreLanesThanTheProcessHasThreadsForDoEachPieceOnce() {
    int budget = 4 * Runtime.getRuntime().availableProcessors();
    int lanes = 10 * budget;
    AtomicIntegerArray done = new AtomicIntegerArray(3 * lanes);
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    new Lanes(lanes)
        .forEach(
            done.length(),
            (lane, piece) -> {
              threads.add(Thread.currentThread());
              done.addAndGet(piece, piece < lanes && piece != lane ? 100 : 1);
            });
    assertThat(threads).hasSizeBetween(2, budget + 1);
    for (int piece = 0; piece < done.length(); piece++) {
      assertThat(done.get(piece)).isEqualTo(1);
    }
  }
}
