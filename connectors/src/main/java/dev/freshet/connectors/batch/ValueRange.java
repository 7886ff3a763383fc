package dev.freshet.connectors.batch;

import dev.freshet.connectors.diff.LiveFiles;
import dev.freshet.connectors.diff.Manifests;
import dev.freshet.connectors.diff.RowBounds;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The least and the greatest value of a column of numbers, or of dates in days. For estimates. */
@Internal
public record ValueRange(double low, double high) {
  /** A manifest never changes, and most outlast many snapshots. */
  private static final Cache<List<Object>, Map<Integer, ValueRange>> OF_MANIFESTS =
      Caffeine.newBuilder()
          .maximumWeight(100_000)
          .<List<Object>, Map<Integer, ValueRange>>weigher((key, ranges) -> 4 + ranges.size())
          .build();

  /** By field id, from the bounds of the snapshot's files that have them. */
  static Map<Integer, ValueRange> of(Table table, Snapshot snapshot, Schema columns) {
    List<Types.NestedField> numbers =
        columns.columns().stream()
            .filter(column -> RowBounds.prunes(column.type()))
            .filter(column -> column.type().typeId() != Type.TypeID.STRING)
            .toList();
    Map<Integer, ValueRange> ranges = new HashMap<>();
    for (ManifestFile manifest : Manifests.of(table, snapshot).data()) {
      of(table, manifest, numbers)
          .forEach((id, range) -> ranges.merge(id, range, ValueRange::with));
    }
    return ranges;
  }

  private static Map<Integer, ValueRange> of(
      Table table, ManifestFile manifest, List<Types.NestedField> numbers) {
    // Not inside the cache's lock, which a slow request would hold.
    List<Object> key = List.of(manifest.path(), numbers);
    Map<Integer, ValueRange> known = OF_MANIFESTS.getIfPresent(key);
    if (known != null) {
      return known;
    }
    Map<Integer, ValueRange> ranges = new HashMap<>();
    new LiveFiles(table, Expressions.alwaysTrue())
        .forEachIn(manifest, true, file -> numbers.forEach(column -> widen(ranges, file, column)));
    OF_MANIFESTS.put(key, ranges);
    return ranges;
  }

  private ValueRange with(ValueRange other) {
    return new ValueRange(Math.min(low, other.low), Math.max(high, other.high));
  }

  private static void widen(
      Map<Integer, ValueRange> ranges, DataFile file, Types.NestedField column) {
    if (RowBounds.bound(file.lowerBounds(), column) instanceof Number low
        && RowBounds.bound(file.upperBounds(), column) instanceof Number high) {
      ranges.merge(
          column.fieldId(),
          new ValueRange(low.doubleValue(), high.doubleValue()),
          ValueRange::with);
    }
  }
}
