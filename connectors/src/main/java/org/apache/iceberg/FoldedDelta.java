package org.apache.iceberg;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.common.DynFields;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.DataFileSet;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * A row delta for a table of few files, which lists them all in one manifest of data and one of
 * deletes. Iceberg's own reads and rewrites each manifest that loses a file, and adds more for the
 * new files. It leans on the package-private parts of Iceberg's commits.
 */
@Internal
public final class FoldedDelta extends BaseRowDelta {
  private static final int FORMAT_VERSION = 2;
  private static final int MOST_FILES = 64;
  private static final long MOST_BYTES = 128 << 10;

  private static final DynFields.UnboundField<List<ManifestFile>> ALL_MANIFESTS =
      DynFields.builder().hiddenImpl(BaseSnapshot.class, "allManifests").build();

  /** What this process knows of manifests. */
  public interface Listings {
    List<Listed<DataFile>> data(ManifestFile manifest);

    List<Listed<DeleteFile>> deletes(ManifestFile manifest);

    /** Takes the live files of a manifest that was just written. */
    void remember(ManifestFile manifest, List<? extends Listed<?>> files);
  }

  private final Listings listings;
  private final Set<DataFile> newData = DataFileSet.create();
  private final Set<DeleteFile> newDeletes = DeleteFileSet.create();
  private final Set<String> removed = new HashSet<>();
  private final List<ManifestFile> written = new ArrayList<>();
  private final SnapshotSummary.Builder counts = SnapshotSummary.builder();
  private List<ManifestFile> manifests = List.of();

  private FoldedDelta(Table table, Listings listings) {
    super(table.name(), ((HasTableOperations) table).operations());
    this.listings = listings;
  }

  /** This kind if the table suits it, and otherwise Iceberg's. */
  public static RowDelta in(Transaction transaction, Listings listings) {
    return transaction instanceof BaseTransaction base
            && hasPlainLayout(base.currentMetadata())
            && isSmall(base.table())
        ? base.appendUpdate(new FoldedDelta(base.table(), listings))
        : transaction.newRowDelta();
  }

  /** Later versions number their rows, and a manifest holds the files of one partitioning. */
  private static boolean hasPlainLayout(TableMetadata table) {
    return table.formatVersion() == FORMAT_VERSION && table.specs().size() == 1;
  }

  private static boolean isSmall(Table table) {
    if (table.currentSnapshot() == null) {
      return false;
    }
    long files = 0;
    long bytes = 0;
    for (ManifestFile manifest : table.currentSnapshot().allManifests(table.io())) {
      // A manifest from format version 1 may lack its counts.
      files += requireNonNullElse(manifest.addedFilesCount(), MOST_FILES + 1);
      files += requireNonNullElse(manifest.existingFilesCount(), MOST_FILES + 1);
      bytes += manifest.length();
    }
    return files <= MOST_FILES && bytes <= MOST_BYTES;
  }

  @Override
  public RowDelta addRows(DataFile file) {
    newData.add(file);
    return super.addRows(file);
  }

  @Override
  public RowDelta addDeletes(DeleteFile file) {
    newDeletes.add(file);
    return super.addDeletes(file);
  }

  @Override
  public RowDelta removeRows(DataFile file) {
    removed.add(file.location());
    return super.removeRows(file);
  }

  @Override
  public RowDelta removeDeletes(DeleteFile file) {
    removed.add(file.location());
    return super.removeDeletes(file);
  }

  @Override
  public List<ManifestFile> apply(TableMetadata base, Snapshot parent) {
    ValidationException.check(
        hasPlainLayout(base), "The table has changed its format or its partitioning");
    counts.clear();
    counts.setPartitionSummaryLimit(
        base.propertyAsInt(
            TableProperties.WRITE_PARTITION_SUMMARY_LIMIT,
            TableProperties.WRITE_PARTITION_SUMMARY_LIMIT_DEFAULT));
    List<ManifestFile> data =
        fold(
            base,
            parent.dataManifests(ops().io()),
            listings::data,
            file -> removed.contains(file.location()),
            newData,
            this::newManifestWriter);
    // Deletes that are older than all the data apply to nothing.
    long oldest =
        data.stream()
            .mapToLong(ManifestFile::minSequenceNumber)
            .reduce(base.lastSequenceNumber(), Math::min);
    List<ManifestFile> all = new ArrayList<>(data);
    all.addAll(
        fold(
            base,
            parent.deleteManifests(ops().io()),
            listings::deletes,
            file -> removed.contains(file.location()) || file.dataSequenceNumber() < oldest,
            newDeletes,
            this::newDeleteManifestWriter));
    newData.forEach(file -> counts.addedFile(base.spec(), file));
    newDeletes.forEach(file -> counts.addedFile(base.spec(), file));
    manifests = List.copyOf(all);
    return manifests;
  }

  /** The snapshot comes with its manifests, whose list it would otherwise read back. */
  @Override
  public Snapshot apply() {
    Snapshot snapshot = super.apply();
    ALL_MANIFESTS.set(snapshot, manifests);
    return snapshot;
  }

  /** The manifests of one kind after the commit: the old ones if no file comes or goes. */
  private <F extends ContentFile<F>> List<ManifestFile> fold(
      TableMetadata base,
      List<ManifestFile> before,
      Function<ManifestFile, List<Listed<F>>> reader,
      Predicate<F> goes,
      Set<F> added,
      Function<PartitionSpec, ManifestWriter<F>> writers) {
    List<ManifestFile> live =
        before.stream().filter(each -> each.hasAddedFiles() || each.hasExistingFiles()).toList();
    List<Listed<F>> old = live.stream().flatMap(each -> reader.apply(each).stream()).toList();
    if (added.isEmpty() && old.stream().map(Listed::file).noneMatch(goes)) {
      return live;
    }
    ManifestWriter<F> writer = writers.apply(base.spec());
    List<Listed<F>> staying = new ArrayList<>();
    try (writer) {
      added.forEach(writer::add);
      for (Listed<F> listed : old) {
        F file = listed.file();
        if (goes.test(file)) {
          writer.delete(file, file.dataSequenceNumber(), file.fileSequenceNumber());
          counts.deletedFile(base.spec(), file);
        } else {
          writer.existing(
              file, listed.addedBy(), file.dataSequenceNumber(), file.fileSequenceNumber());
          staying.add(listed);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    ManifestFile manifest = numbered(writer.toManifestFile(), base.nextSequenceNumber());
    written.add(manifest);
    listings.remember(
        manifest,
        Stream.concat(
                added.stream().map(file -> Listed.added(file, manifest)),
                staying.stream().map(listed -> listed.copiedTo(manifest)))
            .toList());
    return List.of(manifest);
  }

  /** A new manifest as the list of a commit with that sequence number has it. */
  private static ManifestFile numbered(ManifestFile manifest, long number) {
    return new GenericManifestFile(
        manifest.path(),
        manifest.length(),
        manifest.partitionSpecId(),
        manifest.content(),
        number,
        manifest.minSequenceNumber() == ManifestWriter.UNASSIGNED_SEQ
            ? number
            : manifest.minSequenceNumber(),
        manifest.snapshotId(),
        manifest.partitions(),
        manifest.keyMetadata(),
        manifest.addedFilesCount(),
        manifest.addedRowsCount(),
        manifest.existingFilesCount(),
        manifest.existingRowsCount(),
        manifest.deletedFilesCount(),
        manifest.deletedRowsCount(),
        manifest.firstRowId());
  }

  @Override
  protected Map<String, String> summary() {
    Map<String, String> summary = new HashMap<>(super.summary());
    summary.putAll(counts.build());
    return summary;
  }

  @Override
  protected void cleanUncommitted(Set<ManifestFile> committed) {
    deleteUncommitted(written, committed, false);
  }
}
