package dev.freshet.connectors.diff;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.batch.LongVector;
import java.util.Random;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class WholeBoundsTest {
  private static final Types.NestedField KEY =
      Types.NestedField.optional(1, "k", Types.LongType.get());

  private static LongPredicate filterOf(long[] keys) {
    Types.StructType type = Types.StructType.of(KEY);
    Evaluator filter =
        new Evaluator(type, WholeBounds.of(KEY, new LongVector(keys, keys.length, null), false));
    return key -> filter.eval(GenericRecord.create(type).copy("k", key));
  }

  @Test
  void everyKeyPasses() {
    Random random = new Random(1);
    for (int round = 0; round < 200; round++) {
      int shift = random.nextInt(64);
      long[] keys = random.longs(1 + random.nextInt(500)).map(key -> key >> shift).toArray();
      assertThat(LongStream.of(keys).allMatch(filterOf(keys))).as("round %d", round).isTrue();
    }
  }

  @Test
  void theGapBetweenTwoClustersDoesNot() {
    LongPredicate filter =
        filterOf(LongStream.range(0, 100_000).map(i -> i + i % 2 * 1_000_000_000).toArray());
    assertThat(filter.test(500_000_000)).isFalse();
    assertThat(filter.test(-1)).isFalse();
  }
}
