package dev.freshet.connectors.diff;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Listed;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestPlanning;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.expressions.ManifestEvaluator;
import org.apache.iceberg.expressions.Projections;

/**
 * Lists the files of some manifests that may hold rows which pass a filter. The tests are
 * Iceberg's. Its own planning would parse each manifest again for each of a refresh's many scans.
 */
@Internal
public final class LiveFiles {
  private record Tests(
      ManifestEvaluator manifests, Evaluator partitions, InclusiveMetricsEvaluator statistics) {}

  private final Table table;
  private final ManifestEntries entries;
  private final Expression filter;
  private final Map<Integer, Tests> bySpec = new HashMap<>();

  /** The filter is on the table's current column names. */
  public LiveFiles(Table table, Expression filter) {
    this.table = table;
    this.entries = new ManifestEntries(table);
    this.filter = filter;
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
        .filter(this::mayHold)
        .forEach(manifest -> entries.deletes(manifest).forEach(passing(manifest, deletes::add)));
    Function<DataFile, List<DeleteFile>> index = ManifestPlanning.deleteIndex(table, deletes);
    boolean needsStatistics =
        !passesAll()
            || deletes.stream().anyMatch(file -> file.content() == FileContent.EQUALITY_DELETES);
    data.stream()
        .distinct()
        .forEach(
            manifest ->
                forEachIn(
                    manifest,
                    needsStatistics,
                    file ->
                        out.accept(Task.of(file, index.apply(file), entries.specOf(manifest)))));
  }

  /** The files of one data manifest. */
  public void forEachIn(ManifestFile manifest, boolean needsStatistics, Consumer<DataFile> out) {
    if (mayHold(manifest)) {
      entries.forEachData(manifest, needsStatistics, passing(manifest, out));
    }
  }

  private boolean mayHold(ManifestFile manifest) {
    return (manifest.hasAddedFiles() || manifest.hasExistingFiles())
        && (passesAll() || testsFor(manifest).manifests.eval(manifest));
  }

  private <F extends ContentFile<F>> Consumer<Listed<F>> passing(
      ManifestFile manifest, Consumer<F> out) {
    Tests tests = passesAll() ? null : testsFor(manifest);
    return listed -> {
      F file = listed.file();
      // Iceberg passes over an empty file under any filter.
      if (tests == null
          ? file.recordCount() != 0
          : tests.partitions.eval(file.partition()) && tests.statistics.eval(file)) {
        out.accept(file);
      }
    };
  }

  private boolean passesAll() {
    return filter.op() == Expression.Operation.TRUE;
  }

  private Tests testsFor(ManifestFile manifest) {
    return bySpec.computeIfAbsent(
        manifest.partitionSpecId(), id -> testsOf(entries.specOf(manifest)));
  }

  private Tests testsOf(PartitionSpec spec) {
    Expression onPartitions = Projections.inclusive(spec).project(filter);
    return new Tests(
        ManifestEvaluator.forPartitionFilter(onPartitions, spec, true),
        new Evaluator(spec.partitionType(), onPartitions),
        new InclusiveMetricsEvaluator(spec.schema(), filter));
  }
}
