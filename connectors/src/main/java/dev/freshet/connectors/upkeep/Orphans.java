package dev.freshet.connectors.upkeep;

import dev.freshet.connectors.catalog.OwnedTables;
import dev.freshet.connectors.format.ViewProperties;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.ReachableFileUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;

/** Removes the files that a table's failed commits and killed jobs have left. */
@Internal
public final class Orphans {
  /**
   * A file this much older than the table's last commit belongs to no commit that is still to come.
   */
  public static final Duration GRACE = Duration.ofDays(1);

  private Orphans() {}

  public static void remove(Table table) throws IOException {
    // Elsewhere a folder may hold the files of another table that once had this name.
    if (!OwnedTables.isAloneInItsFolder(table)
        || !(table.io() instanceof SupportsPrefixOperations files)) {
      return;
    }
    long before =
        ViewProperties.of(table).number(ViewProperties.COMMITTED_AT, 0) - GRACE.toMillis();
    Map<String, String> candidates = new HashMap<>();
    for (String folder : List.of("/data/", "/metadata/")) {
      try {
        for (FileInfo file : files.listPrefix(table.location() + folder)) {
          if (file.createdAtMillis() < before) {
            candidates.put(nameOf(file.location()), file.location());
          }
        }
      } catch (UncheckedIOException e) {
        if (!(e.getCause() instanceof FileNotFoundException)) {
          throw e;
        }
      }
    }
    if (candidates.isEmpty()) {
      return;
    }
    table.refresh();
    Consumer<String> keep = location -> candidates.remove(nameOf(location));
    ReachableFileUtil.metadataFileLocations(table, false).forEach(keep);
    ReachableFileUtil.manifestListLocations(table).forEach(keep);
    ReachableFileUtil.statisticsFilesLocations(table).forEach(keep);
    Set<ManifestFile> manifests = new HashSet<>();
    table.snapshots().forEach(snapshot -> manifests.addAll(snapshot.allManifests(files)));
    for (ManifestFile manifest : manifests) {
      keep.accept(manifest.path());
      try (ManifestReader<? extends ContentFile<?>> entries =
          manifest.content() == ManifestContent.DATA
              ? ManifestFiles.read(manifest, files, table.specs())
              : ManifestFiles.readDeleteManifest(manifest, files, table.specs())) {
        entries.forEach(file -> keep.accept(file.location()));
      }
    }
    candidates.values().forEach(files::deleteFile);
  }

  /**
   * A listing and a manifest may spell one location differently. Names alone err on the side of
   * keeping.
   */
  private static String nameOf(String location) {
    return location.substring(location.lastIndexOf('/') + 1);
  }
}
