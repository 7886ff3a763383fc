package dev.freshet.connectors.diff;

import java.time.Duration;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's manifests. Iceberg would read their list again each time that its table is loaded.
 */
@Internal
public record Manifests(List<ManifestFile> data, List<ManifestFile> deletes) {
  private static final Manifests NONE = new Manifests(List.of(), List.of());

  /** By the list's location. A manifest's entry takes about a kilobyte. */
  private static final Cache<String, Manifests> KEPT =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 64 / 1024)
          .<String, Manifests>weigher((list, all) -> 1 + all.data.size() + all.deletes.size())
          .expireAfterAccess(Duration.ofMinutes(10))
          .build();

  /** A null snapshot is the empty table. */
  public static Manifests of(Table table, @Nullable Snapshot snapshot) {
    if (snapshot == null) {
      return NONE;
    }
    String list = snapshot.manifestListLocation();
    Manifests all = list == null ? null : KEPT.getIfPresent(list);
    if (all == null) {
      all = new Manifests(snapshot.dataManifests(table.io()), snapshot.deleteManifests(table.io()));
      if (list != null) {
        KEPT.put(list, all);
      }
    }
    return all;
  }

  static void forgetAll() {
    KEPT.invalidateAll();
  }
}
