package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FoldedDelta;
import org.apache.iceberg.Listed;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestPlanning;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;

/** Reads the live files of a table's manifests, and keeps those of the small ones. */
@Internal
public record ManifestEntries(Table table) implements FoldedDelta.Listings {
  /** A larger manifest is not kept, and passes a file at a time. */
  private static final long SMALL_BYTES = 256 << 10;

  private static final Cache<List<Object>, List<? extends Listed<?>>> KEPT =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 32)
          .<List<Object>, List<? extends Listed<?>>>weigher((key, files) -> bytesOf(files))
          .expireAfterAccess(Duration.ofMinutes(10))
          .build();

  /** For a benchmark or a test that wants the manifests and their lists read again. */
  public static void forgetAll() {
    KEPT.invalidateAll();
    Manifests.forgetAll();
  }

  @Override
  public List<Listed<DataFile>> data(ManifestFile manifest) {
    List<Listed<DataFile>> files = new ArrayList<>();
    forEachData(manifest, true, files::add);
    return files;
  }

  @Override
  public List<Listed<DeleteFile>> deletes(ManifestFile manifest) {
    List<Listed<DeleteFile>> files = new ArrayList<>();
    forEach(
        manifest,
        () ->
            Listed.in(
                ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs()),
                ManifestEntries::withOwnStatistics),
        files::add);
    return files;
  }

  void forEachData(ManifestFile manifest, boolean needsStatistics, Consumer<Listed<DataFile>> out) {
    forEach(
        manifest,
        () ->
            Listed.in(
                ManifestFiles.read(manifest, table.io(), table.specs())
                    .select(ManifestPlanning.columns(needsStatistics || isKept(manifest))),
                DataFile::copy),
        out);
  }

  /** A delete may hold other columns too, whose values need not be the deleted row's. */
  private static DeleteFile withOwnStatistics(DeleteFile file) {
    return file.copyWithStats(
        file.content() == FileContent.EQUALITY_DELETES
            ? Set.copyOf(file.equalityFieldIds())
            : Set.of(
                MetadataColumns.DELETE_FILE_PATH.fieldId(),
                MetadataColumns.DELETE_FILE_POS.fieldId()));
  }

  @SuppressWarnings("unchecked") // A manifest holds files of one kind.
  private <F extends ContentFile<F>> void forEach(
      ManifestFile manifest,
      Supplier<CloseableIterable<Listed<F>>> opener,
      Consumer<Listed<F>> out) {
    if (!isKept(manifest)) {
      read(opener, out);
      return;
    }
    List<Object> key = keyOf(manifest);
    // Not inside the cache's lock, which a slow request would hold.
    List<Listed<F>> files = (List<Listed<F>>) KEPT.getIfPresent(key);
    if (files == null) {
      files = new ArrayList<>();
      read(opener, files::add);
      KEPT.put(key, files);
    }
    files.forEach(out);
  }

  private static <T> void read(Supplier<CloseableIterable<T>> opener, Consumer<T> out) {
    try (CloseableIterable<T> files = opener.get()) {
      files.forEach(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static boolean isKept(ManifestFile manifest) {
    return manifest.length() <= SMALL_BYTES;
  }

  /**
   * Its files inherit these numbers, and their partitions are read in the columns' present types.
   */
  private List<Object> keyOf(ManifestFile manifest) {
    return Arrays.asList(
        manifest.path(),
        manifest.sequenceNumber(),
        manifest.firstRowId(),
        specOf(manifest).partitionType());
  }

  PartitionSpec specOf(ManifestFile manifest) {
    return requireNonNull(table.specs().get(manifest.partitionSpecId()));
  }

  /** Not with partitions, whose values a reader may get in other classes. */
  @Override
  public void remember(ManifestFile manifest, List<? extends Listed<?>> files) {
    if (manifest.firstRowId() == null && isKept(manifest) && specOf(manifest).fields().isEmpty()) {
      KEPT.put(keyOf(manifest), files);
    }
  }

  /** Spares reading back the manifest that lists just the files which a commit has added. */
  public void rememberAdded(Snapshot commit, List<DataFile> added) {
    for (ManifestFile manifest : Manifests.of(table, commit).data()) {
      if (Objects.equals(manifest.snapshotId(), commit.snapshotId())
          && Objects.equals(manifest.addedFilesCount(), added.size())
          && !manifest.hasExistingFiles()) {
        remember(manifest, added.stream().map(file -> Listed.added(file, manifest)).toList());
      }
    }
  }

  /** Roughly: each column's statistics are a dozen small objects. */
  private static int bytesOf(List<? extends Listed<?>> files) {
    long bytes = 1024;
    for (Listed<?> listed : files) {
      Map<Integer, Long> columns = listed.file().valueCounts();
      bytes += 1024 + (columns == null ? 0 : 512L * columns.size());
    }
    return (int) Math.min(bytes, Integer.MAX_VALUE);
  }
}
