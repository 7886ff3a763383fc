package dev.freshet.connectors.diff;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/**
 * Finds the files that differ between any two snapshots of a table.
 *
 * <p>A data file that came is inserts, one that went is deletes, and one whose delete files differ
 * gives the rows on which they differ. That covers appends, overwrites, every form of delete,
 * rollbacks, and expired snapshots in between.
 */
@Internal
public final class SnapshotDiff {
  private final Table table;
  private final LiveFiles files;
  private final TaskJson json;

  private SnapshotDiff(Table table, Expression filter) {
    this.table = table;
    this.files = new LiveFiles(table, filter);
    this.json = new TaskJson(table);
  }

  /** A null snapshot is the empty table. The filter is on the table's current column names. */
  public static List<FileChange> between(
      Table table, @Nullable Snapshot from, @Nullable Snapshot to, Expression filter) {
    // Adding another writer's files to a table gives it a name mapping.
    boolean hasAddedFiles = table.properties().containsKey(TableProperties.DEFAULT_NAME_MAPPING);
    SnapshotDiff diff =
        new SnapshotDiff(
            table, hasAddedFiles ? TimestampBounds.widen(filter, table.schema()) : filter);
    List<FileChange> changes = new ArrayList<>();
    Snapshot start = from;
    for (Snapshot compaction : compactionsBetween(table, from, to)) {
      diff.compare(start, table.snapshot(compaction.parentId()), changes);
      start = compaction;
    }
    diff.compare(start, to, changes);
    return changes;
  }

  /** A snapshot's files. Its manifests are read in turn, which suits the few that a view has. */
  public static List<FileScanTask> files(Table table, @Nullable Snapshot snapshot) {
    List<FileScanTask> tasks = new ArrayList<>();
    Manifests all = Manifests.of(table, snapshot);
    new LiveFiles(table, Expressions.alwaysTrue())
        .forEachTask(all.data(), all.deletes(), tasks::add);
    return tasks;
  }

  /** The {@code replace} snapshots to step over, oldest first: they move rows and change none. */
  public static Deque<Snapshot> compactionsBetween(
      Table table, @Nullable Snapshot from, @Nullable Snapshot to) {
    Deque<Snapshot> compactions = new ArrayDeque<>();
    Snapshot at = to;
    while (from != null && at != null) {
      if (at.snapshotId() == from.snapshotId()) {
        return compactions;
      }
      if (DataOperations.REPLACE.equals(at.operation())) {
        compactions.addFirst(at);
      }
      at = at.parentId() == null ? null : table.snapshot(at.parentId());
    }
    return new ArrayDeque<>();
  }

  private void compare(@Nullable Snapshot from, @Nullable Snapshot to, List<FileChange> changes) {
    if (from != null && to != null && from.snapshotId() == to.snapshotId()) {
      return;
    }
    Manifests was = Manifests.of(table, from);
    Manifests is = Manifests.of(table, to);
    // Under the same deletes, the files of a manifest that both snapshots have cannot differ.
    boolean sameDeletes = Set.copyOf(was.deletes()).equals(Set.copyOf(is.deletes()));
    // A table may list one file twice, and then holds its rows twice.
    Map<String, Deque<FileScanTask>> before = new LinkedHashMap<>();
    files.forEachTask(
        sameDeletes ? without(was.data(), is.data()) : was.data(),
        was.deletes(),
        task ->
            before
                .computeIfAbsent(task.file().location(), unused -> new ArrayDeque<>(1))
                // The statistics would fill the memory.
                .add(Task.of(task.file().copyWithoutStats(), task.deletes(), task.spec())));
    files.forEachTask(
        sameDeletes ? without(is.data(), was.data()) : is.data(),
        is.deletes(),
        task -> {
          FileScanTask old =
              before.getOrDefault(task.file().location(), new ArrayDeque<>(0)).poll();
          if (old == null || !deletesOf(old).equals(deletesOf(task))) {
            changes.addAll(
                FileChange.of(task.file(), old == null ? null : json.of(old), json.of(task)));
          }
        });
    before
        .values()
        .forEach(
            gone ->
                gone.forEach(old -> changes.addAll(FileChange.of(old.file(), json.of(old), null))));
  }

  private static List<ManifestFile> without(
      List<ManifestFile> manifests, List<ManifestFile> others) {
    Set<ManifestFile> shared = Set.copyOf(others);
    return manifests.stream().filter(manifest -> !shared.contains(manifest)).toList();
  }

  private static Set<String> deletesOf(FileScanTask task) {
    return task.deletes().stream().map(SnapshotDiff::idOf).collect(Collectors.toSet());
  }

  /** Several deletion vectors may share a file. */
  static String idOf(DeleteFile file) {
    return file.location() + "#" + file.contentOffset();
  }
}
