package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.jspecify.annotations.Nullable;

/**
 * A data file, or a byte range of one, that differs between two snapshots. Each side is the file's
 * scan task in {@link TaskJson}, and is absent where that snapshot lacks the file.
 *
 * @param rows about how many rows the range holds
 * @param moment absent unless the query compares its rows with the time
 */
@Internal
public record FileChange(
    String location,
    @Nullable String before,
    @Nullable String after,
    long start,
    long length,
    long rows,
    RollingWindow.@Nullable Moment moment)
    implements Serializable {
  private static final long SPLIT_BYTES = 32 << 20;

  /** The file's scan task in either snapshot. */
  public FileScanTask task() {
    return TaskJson.parse(requireNonNull(after != null ? after : before));
  }

  @Nullable FileScanTask taskBefore() {
    return before == null ? null : TaskJson.parse(before);
  }

  @Nullable FileScanTask taskAfter() {
    return after == null ? null : TaskJson.parse(after);
  }

  FileChange at(RollingWindow.Moment time) {
    return new FileChange(location, before, after, start, length, rows, time);
  }

  FileChange reversed() {
    return new FileChange(location, after, before, start, length, rows, moment);
  }

  /** All the rows of a file, as they come. */
  public static List<FileChange> added(FileScanTask task, TaskJson json) {
    return of(task.file(), null, json.of(task));
  }

  /** One change for each run of row groups that is worth a reader of its own. */
  static List<FileChange> of(
      DataFile file, @Nullable String beforeJson, @Nullable String afterJson) {
    long size = file.fileSizeInBytes();
    List<Long> cuts = new ArrayList<>(List.of(0L));
    for (long offset : Objects.requireNonNullElse(file.splitOffsets(), List.<Long>of())) {
      if (offset - cuts.get(cuts.size() - 1) >= SPLIT_BYTES && offset < size) {
        cuts.add(offset);
      }
    }
    cuts.add(size);
    List<FileChange> changes = new ArrayList<>();
    for (int i = 1; i < cuts.size(); i++) {
      long length = cuts.get(i) - cuts.get(i - 1);
      long rows = Math.round((double) file.recordCount() * length / size);
      changes.add(
          new FileChange(
              file.location(), beforeJson, afterJson, cuts.get(i - 1), length, rows, null));
    }
    return changes;
  }
}
