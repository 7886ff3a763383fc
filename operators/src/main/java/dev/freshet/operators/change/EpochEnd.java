package dev.freshet.operators.change;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * The end of an epoch. It travels as a watermark, which Flink aligns across inputs and shuffles:
 * when it reaches an operator, all of the epoch's changes have.
 */
@Internal
public record EpochEnd(long epoch, Kind kind) implements Serializable {
  /** What happens at the end of an epoch. */
  public enum Kind {
    /** Operators take in their changes. */
    APPLY(0),
    /** As {@link #APPLY}, and the view commits. */
    COMMIT(1),
    /** Operators drop their changes and their state, ahead of a rebuild. */
    RESET(2);

    private final int bits;

    Kind(int bits) {
      this.bits = bits;
    }
  }

  public long toWatermark() {
    return epoch << 2 | kind.bits;
  }

  /** Empty for the final watermark, which a draining stop sends in the middle of an epoch. */
  public static Optional<EpochEnd> fromWatermark(long watermark) {
    return Arrays.stream(Kind.values())
        .filter(kind -> kind.bits == (watermark & 3))
        .map(kind -> new EpochEnd(watermark >> 2, kind))
        .findFirst();
  }
}
