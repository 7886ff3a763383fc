package dev.freshet.operators.engine;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.hash.Hashes;
import dev.freshet.operators.spill.BatchCodec;
import dev.freshet.operators.spill.ScratchBlobs;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;

/**
 * Spilled rows, split by a hash of their key. One number is at first split into stretches, since a
 * bucket whose keys lie close together is merged in an array.
 */
final class Buckets implements AutoCloseable {
  static final int COUNT = 128;

  private static final int WAITING_ROWS = COUNT * Batch.TARGET_ROWS / 4;

  /** With so few, all the rows that wait are not {@link BatchBuilder#isLarge large}. */
  private static final int FEW_COLUMNS = 6;

  private final Execution execution;
  private final RowType type;
  private final List<Integer> keys;
  private final int round;
  private final ScratchBlobs spills;
  private final AtomicIntegerArray batches = new AtomicIntegerArray(COUNT);

  /** A stretch has 2 to this power of keys. The first rows decide it. */
  private int stretchBits = -1;

  /** Rows wait here until each bucket's share of them is a fair batch. */
  private final PerLane<BatchBuilder> waiting;

  /** The rows of one bucket can be split again in another {@code round}. */
  Buckets(Execution execution, RowType type, List<Integer> keys, int round) {
    this.execution = execution;
    this.type = type;
    this.keys = keys;
    this.round = round;
    this.spills = execution.scratch();
    this.waiting = new PerLane<>(execution, lane -> new BatchBuilder(type));
  }

  void add(int lane, Batch rows) {
    BatchBuilder own = waiting.get(lane);
    if (own.size() == 0 && type.getFieldCount() <= FEW_COLUMNS) {
      own.reserve(WAITING_ROWS + Batch.TARGET_ROWS);
    }
    own.addAll(rows);
    if (own.size() >= WAITING_ROWS || own.isLarge()) {
      spill(own);
    }
  }

  /** Comes after the last row, and counts the spill as that lane's. */
  void finish(int lane) {
    waiting.made().forEach(this::spill);
    Counter.BYTES_SPILLED.in(execution.context(lane)).add(spills.spilled());
  }

  /** Hands a bucket's rows over, and forgets them. */
  void take(int bucket, Consumer<Batch> out) {
    for (int number = 0; number < batches.get(bucket); number++) {
      execution.lanes().check();
      out.accept(BatchCodec.decode(requireNonNull(spills.get(bucket, number)), type));
    }
    spills.clear(bucket);
  }

  private void spill(BatchBuilder from) {
    Batch rows = from.build();
    List<Batch> split =
        round == 1 && keys.size() == 1 && Storage.of(type.getTypeAt(keys.get(0))) == Storage.LONG
            ? Hashes.split(rows, stretchesOf((LongVector) rows.column(keys.get(0))), COUNT)
            : Hashes.partition(rows, type, keys, COUNT, round);
    for (int bucket = 0; bucket < COUNT; bucket++) {
      if (split.get(bucket).size > 0) {
        spills.put(
            bucket, batches.getAndIncrement(bucket), BatchCodec.encode(split.get(bucket), type));
      }
    }
  }

  private int[] stretchesOf(LongVector key) {
    int bits = stretchBits(key);
    int[] buckets = new int[key.size];
    for (int row = 0; row < buckets.length; row++) {
      buckets[row] = key.isNull(row) ? 0 : (int) (key.values[row] >> bits) & (COUNT - 1);
    }
    return buckets;
  }

  private synchronized int stretchBits(LongVector key) {
    if (stretchBits < 0) {
      LongSummaryStatistics seen =
          IntStream.range(0, key.size)
              .filter(row -> !key.isNull(row))
              .mapToLong(row -> key.values[row])
              .summaryStatistics();
      long share = Long.divideUnsigned(seen.getMax() - seen.getMin(), COUNT);
      stretchBits = Long.SIZE - Long.numberOfLeadingZeros(share);
    }
    return stretchBits;
  }

  @Override
  public void close() {
    spills.close();
  }
}
