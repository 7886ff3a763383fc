package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestPlanning;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.expressions.ManifestEvaluator;
import org.apache.iceberg.expressions.Projections;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;

/**
 * Lists the files of some manifests that may hold rows which pass a filter. The tests are
 * Iceberg's. Its own planning would parse each manifest again for each of a refresh's many scans.
 */
@Internal
public final class LiveFiles {
  /** A larger manifest is not kept, and passes a file at a time. */
  private static final long SMALL_BYTES = 256 << 10;

  private static final Cache<List<Object>, List<? extends ContentFile<?>>> PARSED =
      Caffeine.newBuilder()
          .maximumWeight(Runtime.getRuntime().maxMemory() / 32)
          .<List<Object>, List<? extends ContentFile<?>>>weigher((key, files) -> bytesOf(files))
          .expireAfterAccess(Duration.ofMinutes(10))
          .build();

  private record Tests(
      ManifestEvaluator manifests, Evaluator partitions, InclusiveMetricsEvaluator statistics) {}

  private final Table table;
  private final Expression filter;
  private final Map<Integer, Tests> bySpec = new HashMap<>();

  /** The filter is on the table's current column names. */
  public LiveFiles(Table table, Expression filter) {
    this.table = table;
    this.filter = filter;
  }

  /** For a benchmark or a test that wants them read again. */
  public static void forgetManifests() {
    PARSED.invalidateAll();
    Manifests.forgetAll();
  }

  /** Each data file with the deletes that apply to it. It may lack its statistics. */
  void forEachTask(
      List<ManifestFile> data, List<ManifestFile> deleteManifests, Consumer<FileScanTask> out) {
    if (data.isEmpty()) {
      return;
    }
    List<DeleteFile> deletes = new ArrayList<>();
    deleteManifests.stream()
        .distinct()
        .forEach(manifest -> forEach(manifest, () -> deletesIn(manifest), deletes::add));
    Function<DataFile, List<DeleteFile>> index = ManifestPlanning.deleteIndex(table, deletes);
    boolean needsStatistics =
        filter.op() != Expression.Operation.TRUE
            || deletes.stream().anyMatch(file -> file.content() == FileContent.EQUALITY_DELETES);
    data.stream()
        .distinct()
        .forEach(
            manifest ->
                forEachIn(
                    manifest,
                    needsStatistics,
                    file -> out.accept(Task.of(file, index.apply(file), specOf(manifest)))));
  }

  /** The files of one data manifest. */
  public void forEachIn(ManifestFile manifest, boolean needsStatistics, Consumer<DataFile> out) {
    forEach(manifest, () -> dataIn(manifest, needsStatistics || isKept(manifest)), out);
  }

  private CloseableIterable<DataFile> dataIn(ManifestFile manifest, boolean withStatistics) {
    return ManifestFiles.read(manifest, table.io(), table.specs())
        .select(ManifestPlanning.columns(withStatistics));
  }

  /** An equality delete may hold other columns too, whose values need not be the deleted row's. */
  private CloseableIterable<DeleteFile> deletesIn(ManifestFile manifest) {
    return CloseableIterable.transform(
        ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs()),
        file ->
            file.copyWithStats(
                file.content() == FileContent.EQUALITY_DELETES
                    ? Set.copyOf(file.equalityFieldIds())
                    : Set.of(MetadataColumns.DELETE_FILE_PATH.fieldId())));
  }

  private <F extends ContentFile<F>> void forEach(
      ManifestFile manifest, Supplier<CloseableIterable<F>> opener, Consumer<F> out) {
    Tests tests =
        bySpec.computeIfAbsent(manifest.partitionSpecId(), id -> testsOf(specOf(manifest)));
    if ((!manifest.hasAddedFiles() && !manifest.hasExistingFiles())
        || !tests.manifests.eval(manifest)) {
      return;
    }
    Consumer<F> tested =
        file -> {
          if (tests.partitions.eval(file.partition()) && tests.statistics.eval(file)) {
            out.accept(file);
          }
        };
    if (isKept(manifest)) {
      parsed(manifest, opener).forEach(tested);
    } else {
      read(opener, tested);
    }
  }

  private static boolean isKept(ManifestFile manifest) {
    return manifest.length() <= SMALL_BYTES;
  }

  @SuppressWarnings("unchecked") // A manifest holds files of one kind.
  private <F extends ContentFile<F>> List<F> parsed(
      ManifestFile manifest, Supplier<CloseableIterable<F>> opener) {
    List<Object> key = keyOf(manifest);
    // Not inside the cache's lock, which a slow request would hold.
    List<F> files = (List<F>) PARSED.getIfPresent(key);
    if (files == null) {
      files = new ArrayList<>();
      read(opener, files::add);
      PARSED.put(key, files);
    }
    return files;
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

  /** Spares reading back the manifest that lists just the files which a commit has added. */
  public static void remember(Table table, Snapshot commit, List<DataFile> added) {
    for (ManifestFile manifest : Manifests.of(table, commit).data()) {
      if (Objects.equals(manifest.snapshotId(), commit.snapshotId())
          && Objects.equals(manifest.addedFilesCount(), added.size())
          && !manifest.hasExistingFiles()
          && manifest.firstRowId() == null
          && isKept(manifest)
          && added.stream().allMatch(file -> file.partition().size() == 0)) {
        PARSED.put(
            new LiveFiles(table, Expressions.alwaysTrue()).keyOf(manifest),
            added.stream().map(file -> ManifestPlanning.asListed(file, manifest)).toList());
      }
    }
  }

  private static <F> void read(Supplier<CloseableIterable<F>> opener, Consumer<F> out) {
    try (CloseableIterable<F> files = opener.get()) {
      files.forEach(out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Roughly: each column's statistics are a dozen small objects. */
  private static int bytesOf(List<? extends ContentFile<?>> files) {
    long bytes = 1024;
    for (ContentFile<?> file : files) {
      bytes += 1024 + (file.valueCounts() == null ? 0 : 512L * file.valueCounts().size());
    }
    return (int) Math.min(bytes, Integer.MAX_VALUE);
  }

  private PartitionSpec specOf(ManifestFile manifest) {
    return requireNonNull(table.specs().get(manifest.partitionSpecId()));
  }

  private Tests testsOf(PartitionSpec spec) {
    Expression onPartitions = Projections.inclusive(spec).project(filter);
    return new Tests(
        ManifestEvaluator.forPartitionFilter(onPartitions, spec, true),
        new Evaluator(spec.partitionType(), onPartitions),
        new InclusiveMetricsEvaluator(spec.schema(), filter));
  }
}
