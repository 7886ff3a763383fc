package dev.freshet.connectors.alter;

import dev.freshet.connectors.batch.NettedRows;
import dev.freshet.connectors.batch.PendingChange;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.catalog.Threads;
import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.commit.Retraction;
import dev.freshet.connectors.commit.TableChange;
import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.connectors.diff.TaskJson;
import dev.freshet.connectors.write.PartitionedFiles;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.hash.RowDigests;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.util.Tasks;

/**
 * Finds what turns a view's rows into those of some new files, in little memory. A first pass adds
 * up each row's hash in one of many buckets, with opposite signs for the two sides. The last takes
 * the old rows of the buckets that differ for gone, and their new rows for new.
 *
 * <p>In a large view, many rows that stay share a bucket with one that differs. Further passes deal
 * the rows of such buckets out anew, and so clear most of them.
 */
final class Difference {
  private static final long MOST_BUCKETS =
      Math.min(1 << 24, Runtime.getRuntime().maxMemory() / 256);

  private static final int MOST_PASSES = 4;

  /** No pass is made to clear fewer rows than one for so many buckets. */
  private static final int BUCKETS_FOR_A_ROW = 16;

  /** Readers would gain little from a difference that touches more of the rows than this. */
  private static final double LARGEST_SHARE = 0.5;

  private static final long NETTED_BYTES = Runtime.getRuntime().maxMemory() / 16;

  private final Table view;
  private final RowType type;
  private final ChangeReader reader;
  private final List<FileChange> old;
  private final List<FileChange> added = new ArrayList<>();
  private final int buckets;

  /** For each pass, the buckets that differ. */
  private final List<BitSet> passes = new ArrayList<>();

  private final long rows;

  /** The view must have its new schema, all of whose columns its rows have. */
  Difference(Table view, List<DataFile> files) {
    this(view, files, MOST_BUCKETS);
  }

  Difference(Table view, List<DataFile> files, long mostBuckets) {
    this.view = view;
    this.type = FlinkSchemaUtil.convert(view.schema());
    this.reader =
        new ChangeReader(
            view, new Selection(Selection.numbered(view.schema()), Expressions.alwaysTrue()));
    this.old = SnapshotDiff.between(view, null, view.currentSnapshot(), Expressions.alwaysTrue());
    TaskJson json = new TaskJson(view);
    files.forEach(file -> added.addAll(FileChange.added(TableChange.taskOf(view, file), json)));
    this.rows = Stream.concat(old.stream(), added.stream()).mapToLong(FileChange::rows).sum();
    this.buckets = (int) Math.min(mostBuckets, 1024 + 8 * rows);
  }

  /**
   * On threads of its own, since Iceberg's would be lost to all commits for as long as it takes.
   */
  private void read(List<FileChange> files, BiConsumer<FileChange, Batch> visitor)
      throws IOException {
    ExecutorService threads =
        Executors.newFixedThreadPool(
            Runtime.getRuntime().availableProcessors(), Threads.named("freshet-difference"));
    try {
      Tasks.foreach(files)
          .executeWith(threads)
          .stopOnFailure()
          .run(
              file -> {
                try (ChangedBatches batches = reader.batches(file, List.of(), 0)) {
                  for (Batch batch = batches.next(); batch != null; batch = batches.next()) {
                    visitor.accept(file, batch);
                  }
                }
              },
              IOException.class);
    } finally {
      threads.shutdownNow();
    }
  }

  /** Gives the rows of the buckets that differ, to one call at a time. */
  private void readDiffering(List<FileChange> files, BiConsumer<FileChange, Batch> visitor)
      throws IOException {
    read(
        files,
        (file, batch) -> {
          RowDigests digests = new RowDigests(batch, type);
          int[] kept =
              IntStream.range(0, batch.size).filter(row -> mayDiffer(digests, row)).toArray();
          if (kept.length > 0) {
            synchronized (this) {
              visitor.accept(file, batch.keep(kept, kept.length));
            }
          }
        });
  }

  private boolean mayDiffer(RowDigests digests, int row) {
    for (int pass = 0; pass < passes.size(); pass++) {
      if (!passes.get(pass).get(digests.bucket(row, pass, buckets))) {
        return false;
      }
    }
    return true;
  }

  private void addUp(List<FileChange> files, long sign, long[] sums) throws IOException {
    read(
        files,
        (file, batch) -> {
          RowDigests digests = new RowDigests(batch, type);
          synchronized (this) {
            for (int row = 0; row < batch.size; row++) {
              if (mayDiffer(digests, row)) {
                sums[digests.bucket(row, passes.size(), buckets)] += sign * digests.low[row];
              }
            }
          }
        });
  }

  /** Comes first. Returns false if most rows differ, or most buckets. */
  boolean isSmall() throws IOException {
    int differing = makePass();
    if (differing > LARGEST_SHARE * Math.min(rows, buckets)) {
      return false;
    }
    double share = (double) differing / buckets;
    for (double uncleared = rows * share;
        uncleared > Math.max(differing, buckets / BUCKETS_FOR_A_ROW) && passes.size() < MOST_PASSES;
        uncleared *= share) {
      makePass();
    }
    return true;
  }

  /** Returns how many buckets differ. */
  private int makePass() throws IOException {
    long[] sums = new long[buckets];
    addUp(old, -1, sums);
    addUp(added, 1, sums);
    BitSet differs = new BitSet();
    IntStream.range(0, buckets).filter(bucket -> sums[bucket] != 0).forEach(differs::set);
    passes.add(differs);
    return differs.cardinality();
  }

  /** New files of the rows that go. Empty if any row comes, or if the rows do not fit in memory. */
  Optional<List<CommitPart>> goneAlone() throws IOException {
    if (TableStep.rows(added) >= TableStep.liveRows(view.currentSnapshot())) {
      return Optional.empty();
    }
    NettedRows gone = new NettedRows(type);
    for (List<FileChange> side : List.of(old, added)) {
      long weight = side.equals(old) ? 1 : -1;
      readDiffering(
          side,
          (file, batch) -> {
            if (gone.bytes() <= NETTED_BYTES) {
              gone.add(batch.with(LongVector.repeat(weight, batch.size)));
            }
          });
      if (gone.bytes() > NETTED_BYTES) {
        return Optional.empty();
      }
    }
    PendingChange surplus = gone.drainAsChange(view.schema());
    if (!surplus.onlyAdds()) {
      return Optional.empty();
    }
    List<CommitPart> parts = new ArrayList<>();
    try (PartitionedFiles files = new PartitionedFiles(view, parts::add)) {
      surplus.netted().forEach(rows -> NettedRows.forEachCopy(rows, files::write));
      files.finish();
    }
    return Optional.of(parts);
  }

  /** The parts of a commit that takes out all the rows of some files. */
  static List<CommitPart> removalOf(Table view, List<DataFile> files) {
    List<CommitPart> parts = new ArrayList<>();
    Retraction.Log gone = new Retraction.Log(view, parts::add);
    files.forEach(
        file ->
            gone.add(
                new Retraction(
                    new byte[0], Retraction.idOf(file.location()), 0, file.recordCount())));
    gone.flush();
    return parts;
  }

  /** The parts of a commit on the view's present files. */
  List<CommitPart> parts() throws IOException {
    List<CommitPart> parts = new ArrayList<>();
    Retraction.Log gone = new Retraction.Log(view, parts::add);
    readDiffering(
        old,
        (file, batch) -> {
          long id = Retraction.idOf(file.location());
          long[] positions = ((LongVector) batch.column(type.getFieldCount())).values;
          Arrays.stream(positions, 0, batch.size).forEach(at -> gone.add(Retraction.at(id, at)));
        });
    gone.flush();
    try (PartitionedFiles files = new PartitionedFiles(view, parts::add)) {
      readDiffering(added, (file, batch) -> files.write(batch));
      files.finish();
    }
    return parts;
  }
}
