package dev.freshet.connectors.diff;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;

/**
 * About how many rows a change has, by its files' metadata.
 *
 * @param touched the rows of the files that stay, and have other deletes now
 * @param cancelled the rows that come and go alike, where the change was read to find them
 */
@Internal
public record ChangeSize(long added, long removed, long touched, long cancelled) {
  public static ChangeSize of(List<FileChange> files) {
    long added = 0;
    long removed = 0;
    long touched = 0;
    // A delete file may apply to many data files, and counts once.
    Map<String, DeleteFile> before = new HashMap<>();
    Map<String, DeleteFile> after = new HashMap<>();
    for (FileChange file : files) {
      FileScanTask was = file.after() == null ? null : file.taskBefore();
      FileScanTask is = was == null ? null : file.taskAfter();
      if (was != null && is != null) {
        touched += file.rows();
        was.deletes().forEach(deletes -> before.put(SnapshotDiff.idOf(deletes), deletes));
        is.deletes().forEach(deletes -> after.put(SnapshotDiff.idOf(deletes), deletes));
      } else if (file.before() == null) {
        added += file.rows();
      } else {
        removed += file.rows();
      }
    }
    // New position deletes mostly repeat those that they replace.
    long byPosition =
        rowsOnlyIn(after, before, FileContent.POSITION_DELETES)
            - rowsOnlyIn(before, after, FileContent.POSITION_DELETES);
    long gone = Math.max(0, byPosition) + rowsOnlyIn(after, before, FileContent.EQUALITY_DELETES);
    long back = Math.max(0, -byPosition) + rowsOnlyIn(before, after, FileContent.EQUALITY_DELETES);
    return new ChangeSize(
        added + Math.min(touched, back), removed + Math.min(touched, gone), touched, 0);
  }

  private static long rowsOnlyIn(
      Map<String, DeleteFile> these, Map<String, DeleteFile> others, FileContent content) {
    return these.entrySet().stream()
        .filter(file -> !others.containsKey(file.getKey()) && file.getValue().content() == content)
        .mapToLong(file -> file.getValue().recordCount())
        .sum();
  }

  public long rows() {
    return added + removed;
  }
}
