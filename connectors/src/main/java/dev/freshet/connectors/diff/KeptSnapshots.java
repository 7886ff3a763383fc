package dev.freshet.connectors.diff;

import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewProperties;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Snapshots that a catalog may no longer show. A diff needs only a snapshot's list of manifests, so
 * a view that records where that is can step from it for as long as its files are there.
 */
@Internal
public final class KeptSnapshots {
  private final Map<Long, Snapshot> byId = new ConcurrentHashMap<>();

  /** The value of {@link ViewProperties#READ_SNAPSHOTS}. */
  public static String toJson(Stream<Snapshot> snapshots) {
    return Json.write(snapshots.map(each -> SnapshotParser.toJson(each, false)).toList());
  }

  public void add(Snapshot snapshot) {
    byId.put(snapshot.snapshotId(), snapshot);
  }

  /** Adds those that a view or a companion has recorded. */
  public void addFrom(Table reader) {
    ViewProperties.of(reader).text(ViewProperties.READ_SNAPSHOTS).stream()
        .flatMap(json -> Stream.of(Json.read(json, String[].class)))
        .map(SnapshotParser::fromJson)
        .forEach(this::add);
  }

  public void keepOnly(Stream<Position> positions) {
    byId.keySet()
        .retainAll(
            positions
                .flatMap(position -> position.sources().stream())
                .map(SourceState::snapshotId)
                .collect(Collectors.toSet()));
  }

  /** Null if it has expired. */
  public @Nullable Snapshot find(Table table, long id) {
    Snapshot shown = table.snapshot(id);
    Snapshot kept = byId.get(id);
    return shown != null
            || kept == null
            || kept.manifestListLocation() == null
            || !table.io().newInputFile(kept.manifestListLocation()).exists()
        ? shown
        : kept;
  }
}
