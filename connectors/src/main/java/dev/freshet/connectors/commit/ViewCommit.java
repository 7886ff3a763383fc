package dev.freshet.connectors.commit;

import dev.freshet.connectors.catalog.Workers;
import dev.freshet.connectors.diff.ManifestEntries;
import dev.freshet.connectors.format.ViewProperties;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.FoldedDelta;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.ThreadPools;
import org.jspecify.annotations.Nullable;

/**
 * One step of a view, which lands whole or not at all: its rows, its position and its id.
 *
 * @param previousId the commit that this one builds on. A position would be no fence, since a
 *     rollback repeats it.
 */
@Internal
public record ViewCommit(
    String id, @Nullable String previousId, CommitNotice notice, List<CommitPart> parts) {
  private static final int ATTEMPTS = 5;

  public static ViewCommit after(
      @Nullable String previousId, CommitNotice notice, List<CommitPart> parts) {
    return new ViewCommit(UUID.randomUUID().toString(), previousId, notice, List.copyOf(parts));
  }

  /** Whether it is one that is not worth making. */
  public boolean changesNothing() {
    return notice.onlyWithRows() && parts.isEmpty();
  }

  /**
   * Commits, unless that has already happened. After any failure but {@link CannotContinue} it is
   * not known whether it took effect, so no file is removed, and a later call finds out.
   */
  public void applyTo(Table view) throws IOException {
    applyTo(view, notice.replacesAll() ? Expressions.alwaysTrue() : null);
  }

  /**
   * As above, where the new rows take the place of the whole partitions that {@code replaced}
   * picks. Returns the snapshot with this commit's rows, which another commit may already have
   * followed.
   */
  public @Nullable Snapshot applyTo(Table view, @Nullable Expression replaced) throws IOException {
    Snapshot result = view.currentSnapshot();
    for (int attempt = 1; !id.equals(view.properties().get(ViewProperties.COMMIT_ID)); attempt++) {
      try {
        result = attempt(view, replaced);
        break;
      } catch (org.apache.iceberg.exceptions.ValidationException movedMeanwhile) {
        if (attempt == ATTEMPTS) {
          throw movedMeanwhile;
        }
        view.refresh();
      }
    }
    parts.stream()
        .map(CommitPart::retractionFile)
        .filter(Objects::nonNull)
        .forEach(view.io()::deleteFile);
    return result;
  }

  private @Nullable Snapshot attempt(Table view, @Nullable Expression replaced) throws IOException {
    Transaction transaction = view.newTransaction();
    Snapshot parent = view.currentSnapshot();
    ViewProperties properties = ViewProperties.of(view);
    if (!Objects.equals(previousId, properties.all().get(ViewProperties.COMMIT_ID))) {
      throw new CannotContinue("its table has a commit that its state does not know");
    }
    if (!notice.replacesAll() && !ViewProperties.isIntact(view)) {
      throw new CannotContinue("another writer has changed the rows of its table");
    }
    String position = notice.position() == null ? null : notice.position().toJson();
    Map<String, String> changes = new HashMap<>(notice.properties());
    // Only a snapshot is fenced. Without one, Iceberg's retry sets the properties on whatever it
    // finds, so they must not say which inputs the rows were made from.
    changes.remove(ViewProperties.INPUTS, properties.all().get(ViewProperties.INPUTS));
    boolean hasSnapshot =
        replaced != null
            || changes.containsKey(ViewProperties.INPUTS)
            || changes.containsKey(ViewProperties.AS_OF)
            || changes.containsKey(ViewProperties.GENERATION)
            || !changes.getOrDefault(ViewProperties.GROUP_STEP, "").isEmpty()
            || !parts.isEmpty()
            || !Objects.equals(position, properties.all().get(ViewProperties.SOURCE_STATES));
    List<DataFile> files = CommitPart.dataFiles(view, parts);
    if (hasSnapshot) {
      SnapshotUpdate<?> update = rowsUpdate(view, transaction, files, replaced);
      if (position == null) {
        update.set(ViewProperties.PARTIAL, "true");
      } else {
        update.set(ViewProperties.SOURCE_STATES, position);
      }
      update.set(ViewProperties.COMMIT_ID, id);
      Map<String, String> recorded = new HashMap<>(properties.all());
      recorded.remove(ViewProperties.REFRESH);
      recorded.putAll(changes);
      Stream.of(
              ViewProperties.REFRESH,
              ViewProperties.AS_OF,
              ViewProperties.GENERATION,
              ViewProperties.GROUP_STEP)
          .filter(key -> !recorded.getOrDefault(key, "").isEmpty())
          .filter(key -> position != null || !key.equals(ViewProperties.AS_OF))
          .forEach(key -> update.set(key, recorded.get(key)));
      commitOn(parent, update);
    }
    UpdateProperties stored = transaction.updateProperties().set(ViewProperties.COMMIT_ID, id);
    Snapshot snapshot = transaction.table().currentSnapshot();
    if (hasSnapshot) {
      new ManifestEntries(view).rememberAdded(snapshot, files);
      changes.put(ViewProperties.SOURCE_STATES, Objects.toString(position, ""));
      changes.put(ViewProperties.SNAPSHOT_ID, Long.toString(snapshot.snapshotId()));
      changes.put(ViewProperties.COMMITTED_AT, Long.toString(snapshot.timestampMillis()));
    }
    ViewProperties.change(stored, changes);
    transaction.commitTransaction();
    return snapshot;
  }

  /**
   * Iceberg retries a commit on whatever it finds. This makes one hold only on the snapshot that it
   * saw.
   */
  public static void commitOn(@Nullable Snapshot parent, SnapshotUpdate<?> update) {
    update.scanManifestsWith(Workers.PLANNING);
    update.writeManifestsWith(Workers.PLANNING, ThreadPools.WORKER_THREAD_POOL_SIZE);
    update.validateWith(
        ancestors -> {
          Iterator<Snapshot> newest = ancestors.iterator();
          return newest.hasNext()
              ? parent != null && newest.next().snapshotId() == parent.snapshotId()
              : parent == null;
        });
    update.commit();
  }

  /** Commits other files with the same rows, after the snapshot that the old ones are of. */
  public static void replaceFiles(
      Table table, Snapshot start, List<FileScanTask> old, List<DataFile> written) {
    Transaction transaction = table.newTransaction();
    RewriteFiles rewrite = transaction.newRewrite().validateFromSnapshot(start.snapshotId());
    written.forEach(rewrite::addFile);
    old.forEach(
        task -> {
          rewrite.deleteFile(task.file());
          task.deletes().stream()
              .filter(ContentFileUtil::isFileScoped)
              .forEach(rewrite::deleteFile);
        });

    Stream.of(
            ViewProperties.SOURCE_STATES,
            ViewProperties.PARTIAL,
            ViewProperties.AS_OF,
            ViewProperties.GENERATION,
            ViewProperties.GROUP_STEP)
        .filter(start.summary()::containsKey)
        .forEach(key -> rewrite.set(key, start.summary().get(key)));
    // The snapshot repeats the position, so it must follow the very snapshot that had it.
    commitOn(start, rewrite);
    transaction
        .updateProperties()
        .set(
            ViewProperties.SNAPSHOT_ID,
            Long.toString(transaction.table().currentSnapshot().snapshotId()))
        .commit();
    transaction.commitTransaction();
  }

  private SnapshotUpdate<?> rowsUpdate(
      Table view, Transaction transaction, List<DataFile> files, @Nullable Expression replaced)
      throws IOException {
    if (replaced != null && view.currentSnapshot() != null) {
      OverwriteFiles overwrite = transaction.newOverwrite();
      if (replaced.op() == Expression.Operation.TRUE) {
        overwrite.overwriteByRowFilter(replaced);
      } else {
        ReplacedFiles.in(view, replaced).forEach(overwrite::deleteFile);
      }
      files.forEach(overwrite::addFile);
      return overwrite;
    }
    RowRemoval removal = new RowRemoval(view);
    removal.add(parts);
    if (removal.isEmpty()) {
      AppendFiles append = transaction.newAppend();
      files.forEach(append::appendFile);
      return append;
    }
    RowDelta delta =
        FoldedDelta.in(transaction, new ManifestEntries(view))
            .validateFromSnapshot(view.currentSnapshot().snapshotId());
    files.forEach(delta::addRows);
    removal.applyTo(delta);
    return delta;
  }
}
