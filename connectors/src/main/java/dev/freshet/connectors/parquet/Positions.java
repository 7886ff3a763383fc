package dev.freshet.connectors.parquet;

import org.apache.flink.annotation.Internal;

/** A stretch of a file's rows, which leaves out its end. The file's first row is 0. */
@Internal
public record Positions(long first, long end) {
  public static final Positions ALL = from(0);

  public static Positions from(long first) {
    return new Positions(first, Long.MAX_VALUE);
  }
}
