package org.apache.iceberg;

import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.io.CloseableIterable;

/** A live file as a manifest lists it, with the snapshot that added it. */
@Internal
public record Listed<F extends ContentFile<F>>(F file, long addedBy) {
  /** A new file as a reader gets it from the manifest that adds it, in format version 2. */
  public static <F extends ContentFile<F>> Listed<F> added(F file, ManifestFile manifest) {
    Listed<F> listed = new Listed<>(file, manifest.snapshotId()).copiedTo(manifest);
    ((BaseFile<?>) listed.file).setDataSequenceNumber(manifest.sequenceNumber());
    ((BaseFile<?>) listed.file).setFileSequenceNumber(manifest.sequenceNumber());
    return listed;
  }

  Listed<F> copiedTo(ManifestFile manifest) {
    F copy = file.copy();
    ((BaseFile<?>) copy).setManifestLocation(manifest.path());
    return new Listed<>(copy, addedBy);
  }

  /** Those of a manifest, which Iceberg gives only to its own package. */
  public static <F extends ContentFile<F>> CloseableIterable<Listed<F>> in(
      ManifestReader<F> manifest, UnaryOperator<F> copy) {
    return CloseableIterable.transform(
        CloseableIterable.combine(manifest.liveEntries(), manifest),
        entry -> new Listed<>(copy.apply(entry.file()), entry.snapshotId()));
  }
}
