package dev.freshet.connectors.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.diff.ManifestEntries;
import dev.freshet.connectors.diff.SnapshotDiff;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.FoldedDelta;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One table takes folded commits, and its twin the same by Iceberg's own. No file has content. */
class FoldedDeltaTest {
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "k", Types.IntegerType.get()));

  @TempDir Path folder;
  private int files;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void itLeavesWhatIcebergsRowDeltaLeaves(boolean isPartitioned) throws IOException {
    PartitionSpec spec =
        isPartitioned
            ? PartitionSpec.builderFor(SCHEMA).identity("k").build()
            : PartitionSpec.unpartitioned();
    Table folded = create("folded", spec, "2");
    Table twin = create("twin", spec, "2");
    DataFile first = dataFile(spec, 0);
    Stream.of(folded, twin).forEach(table -> table.newAppend().appendFile(first).commit());
    Random random = new Random(3);
    for (int step = 0; step < 20; step++) {
      Consumer<RowDelta> change = randomChange(twin, random);
      Transaction transaction = folded.newTransaction();
      RowDelta delta = FoldedDelta.in(transaction, new ManifestEntries(folded));
      assertThat(delta).isInstanceOf(FoldedDelta.class);
      change.accept(delta);
      delta.commit();
      if (step % 4 == 3) {
        // The transaction must then be applied again.
        folded.updateProperties().set("step", "" + step).commit();
      }
      Snapshot inMemory = transaction.table().currentSnapshot();
      transaction.commitTransaction();
      RowDelta own = twin.newRowDelta();
      change.accept(own);
      own.commit();

      Table loaded = new HadoopTables().load(folded.location());
      Snapshot stored = loaded.currentSnapshot();
      assertThat(factsOf(plan(loaded))).isEqualTo(factsOf(plan(twin)));
      assertThat(entries(loaded)).containsExactlyInAnyOrderElementsOf(entries(twin));
      assertThat(stored.operation()).isEqualTo(twin.currentSnapshot().operation());
      assertThat(countsOf(stored)).isEqualTo(countsOf(twin.currentSnapshot()));
      assertThat(stored.dataManifests(loaded.io())).hasSize(1);
      assertThat(stored.deleteManifests(loaded.io())).hasSizeLessThan(2);
      // What this process remembers is what the files say.
      assertThat(factsOf(SnapshotDiff.files(loaded, stored))).isEqualTo(factsOf(plan(loaded)));
      if (step % 4 != 3) {
        assertThat(inMemory.allManifests(loaded.io()))
            .map(ManifestFile::toString)
            .isEqualTo(stored.allManifests(loaded.io()).stream().map(Object::toString).toList());
      }
    }
    assertThat(avroFiles(folded)).isEqualTo(reachedManifests(folded));
    assertThat(freedByExpiry(folded)).isNotEmpty().isEqualTo(freedByExpiry(twin));
  }

  /** Another engine's compaction leaves such deletes behind. */
  @Test
  void deletesGoOnceTheyAreOlderThanAllData() {
    PartitionSpec spec = PartitionSpec.unpartitioned();
    Table table = create("table", spec, "2");
    DataFile old = dataFile(spec, 0);
    DataFile asOldAsTheDeletes = dataFile(spec, 0);
    table.newAppend().appendFile(old).commit();
    table.newRowDelta().addDeletes(deleteFile(spec, old)).addRows(asOldAsTheDeletes).commit();
    List<String> left = new ArrayList<>();
    for (DataFile going : List.of(old, asOldAsTheDeletes)) {
      Transaction transaction = table.newTransaction();
      FoldedDelta.in(transaction, new ManifestEntries(table))
          .removeRows(going)
          .addRows(dataFile(spec, 0))
          .commit();
      transaction.commitTransaction();
      left.add(table.currentSnapshot().summary().get("total-delete-files"));
    }
    assertThat(left).containsExactly("1", "0");
  }

  @Test
  void otherTablesAreLeftToIceberg() {
    PartitionSpec spec = PartitionSpec.unpartitioned();
    Table third = create("third", spec, "3");
    Table evolved = create("evolved", spec, "2");
    Table large = create("large", spec, "2");
    Stream.of(third, evolved)
        .forEach(each -> each.newAppend().appendFile(dataFile(spec, 0)).commit());
    evolved.updateSpec().addField("k").commit();
    var many = large.newAppend();
    Stream.generate(() -> dataFile(spec, 0)).limit(65).forEach(many::appendFile);
    many.commit();

    assertThat(List.of(third, evolved, large, create("empty", spec, "2")))
        .map(table -> FoldedDelta.in(table.newTransaction(), new ManifestEntries(table)))
        .doesNotHaveAnyElementsOfTypes(FoldedDelta.class);
  }

  private Consumer<RowDelta> randomChange(Table table, Random random) throws IOException {
    Consumer<RowDelta> all = delta -> delta.set("own", "value");
    List<FileScanTask> tasks = new ArrayList<>(plan(table));
    tasks.sort((a, b) -> a.file().location().compareTo(b.file().location()));
    for (FileScanTask task : tasks) {
      int choice = random.nextInt(6);
      if (choice < 3) {
        all = all.andThen(delta -> task.deletes().forEach(delta::removeDeletes));
      }
      if (choice == 0) {
        DeleteFile deletes = deleteFile(table.spec(), task.file());
        all = all.andThen(delta -> delta.addDeletes(deletes));
      } else if (choice < 3) {
        all = all.andThen(delta -> delta.removeRows(task.file()));
      }
    }
    for (int count = tasks.size() < 3 ? 2 : random.nextInt(3); count > 0; count--) {
      DataFile file = dataFile(table.spec(), random.nextInt(3));
      // Iceberg takes a file once, however often it is added.
      all = all.andThen(delta -> delta.addRows(file).addRows(file));
    }
    return all;
  }

  private DataFile dataFile(PartitionSpec spec, int key) {
    var bounds = Map.of(1, Conversions.toByteBuffer(Types.IntegerType.get(), key));
    long rows = ++files;
    DataFiles.Builder file =
        DataFiles.builder(spec)
            .withPath("/data/" + files + ".parquet")
            .withFileSizeInBytes(100 + files)
            .withSplitOffsets(List.of(4L))
            .withMetrics(
                new Metrics(
                    rows, Map.of(1, 9L), Map.of(1, rows), Map.of(1, 0L), null, bounds, bounds));
    return (spec.isPartitioned() ? file.withPartitionPath("k=" + key) : file).build();
  }

  private DeleteFile deleteFile(PartitionSpec spec, DataFile of) {
    return FileMetadata.deleteFileBuilder(spec)
        .ofPositionDeletes()
        .withPath("/data/" + ++files + "-deletes.parquet")
        .withPartition(of.partition())
        .withReferencedDataFile(of.location())
        .withFileSizeInBytes(50)
        .withRecordCount(1)
        .build();
  }

  private Table create(String name, PartitionSpec spec, String version) {
    return new HadoopTables()
        .create(SCHEMA, spec, Map.of("format-version", version), folder.resolve(name).toString());
  }

  private static List<FileScanTask> plan(Table table) throws IOException {
    List<FileScanTask> all = new ArrayList<>();
    try (var tasks = table.newScan().includeColumnStats().planFiles()) {
      tasks.forEach(all::add);
    }
    return all;
  }

  private static Map<List<Object>, List<List<Object>>> factsOf(List<FileScanTask> tasks) {
    Map<List<Object>, List<List<Object>>> facts = new HashMap<>();
    for (FileScanTask task : tasks) {
      DataFile file = task.file();
      List<Object> all = new ArrayList<>(factsOf(file));
      Stream.of(file.columnSizes(), file.valueCounts(), file.lowerBounds(), file.upperBounds())
          .forEach(statistics -> all.add(Map.copyOf(statistics)));
      all.add(file.splitOffsets());
      assertThat(facts.put(all, task.deletes().stream().map(FoldedDeltaTest::factsOf).toList()))
          .isNull();
    }
    return facts;
  }

  private static List<Object> factsOf(ContentFile<?> file) {
    return Arrays.asList(
        file.location(),
        file.partition().size() == 0 ? null : file.partition().get(0, Integer.class),
        file.recordCount(),
        file.fileSizeInBytes(),
        file.dataSequenceNumber(),
        file.fileSequenceNumber());
  }

  /** Each live file, and each that the last commit removed, with the commit that did so. */
  private static List<String> entries(Table table) throws IOException {
    List<String> all = new ArrayList<>();
    long last = table.currentSnapshot().sequenceNumber();
    for (FileScanTask task :
        plan(MetadataTableUtils.createMetadataTableInstance(table, MetadataTableType.ENTRIES))) {
      try (var rows = task.asDataTask().rows()) {
        for (StructLike row : rows) {
          boolean isGone = row.get(0, Integer.class) == 2;
          long commit = table.snapshot(row.get(1, Long.class)).sequenceNumber();
          if (!isGone || commit == last) {
            all.add(row.get(4, StructLike.class).get(1, String.class) + isGone + commit);
          }
        }
      }
    }
    return all;
  }

  private static Map<String, String> countsOf(Snapshot snapshot) {
    Map<String, String> summary = new HashMap<>(snapshot.summary());
    summary.keySet().removeIf(key -> key.startsWith("manifests-"));
    return summary;
  }

  private static Set<String> avroFiles(Table table) throws IOException {
    try (Stream<Path> all = Files.list(Path.of(table.location(), "metadata"))) {
      return Set.copyOf(all.map(Path::toString).filter(name -> name.endsWith(".avro")).toList());
    }
  }

  private static Set<String> reachedManifests(Table table) {
    Set<String> reached = new HashSet<>();
    for (Snapshot snapshot : table.snapshots()) {
      reached.add(snapshot.manifestListLocation());
      snapshot.allManifests(table.io()).forEach(manifest -> reached.add(manifest.path()));
    }
    return reached;
  }

  private static Set<String> freedByExpiry(Table table) {
    Set<String> freed = ConcurrentHashMap.newKeySet();
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).deleteWith(freed::add).commit();
    freed.removeIf(file -> file.endsWith(".avro"));
    return freed;
  }
}
