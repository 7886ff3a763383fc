package dev.freshet.operators.function;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/** A group's values in memory, for an {@link OrderedFunction}. */
final class Multiset implements Accumulator {
  private static final int ENTRY_BYTES = 80;

  private final OrderedFunction function;
  private final EntryCodec codec;
  private final LogicalType result;
  private final boolean keepsOnlyFirst;
  private final NavigableMap<byte[], Long> counts = new TreeMap<>(Arrays::compareUnsigned);
  private long bytes = 2 * ENTRY_BYTES;

  Multiset(
      OrderedFunction function,
      List<LogicalType> arguments,
      LogicalType result,
      boolean keepsOnlyFirst) {
    this.result = result;
    this.function = function;
    this.codec = new EntryCodec(function, arguments);
    this.keepsOnlyFirst = keepsOnlyFirst;
  }

  @Override
  public void add(Object[] arguments, long weight) {
    add(codec.write(arguments, new ByteSink()).toArray(), weight);
  }

  private void add(byte[] entry, long weight) {
    int before = counts.size();
    if (counts.merge(entry, weight, Long::sum) == 0) {
      counts.remove(entry);
    }
    if (keepsOnlyFirst && counts.size() > 1) {
      counts.pollLastEntry();
    }
    bytes += (long) (counts.size() - before) * (ENTRY_BYTES + entry.length);
  }

  @Override
  public void merge(ByteSource written, long weight) {
    for (long left = written.getVarint(); left > 0; left--) {
      add(written.getSized(), written.getVarint() * weight);
    }
  }

  @Override
  public void write(ByteSink out) {
    out.putVarint(counts.size());
    counts.forEach((entry, count) -> out.putSized(entry).putVarint(count));
  }

  @Override
  public @Nullable Object result() {
    return function.result(
        () ->
            counts.entrySet().stream()
                .map(
                    entry ->
                        new OrderedFunction.Entry(
                            codec.read(new ByteSource(entry.getKey())), entry.getValue()))
                .iterator(),
        result);
  }

  @Override
  public long bytes() {
    return bytes;
  }
}
