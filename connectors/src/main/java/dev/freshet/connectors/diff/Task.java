package dev.freshet.connectors.diff;

import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/** A scan task that holds its spec as it is, where Iceberg's would parse it from JSON. */
record Task(
    DataFile file,
    List<DeleteFile> deletes,
    PartitionSpec spec,
    Expression residual,
    long start,
    long length)
    implements FileScanTask {
  /** For a whole file. */
  static Task of(DataFile file, List<DeleteFile> deletes, PartitionSpec spec) {
    return new Task(file, deletes, spec, Expressions.alwaysTrue(), 0, file.fileSizeInBytes());
  }

  @Override
  public Schema schema() {
    return spec.schema();
  }

  @Override
  public Iterable<FileScanTask> split(long targetSize) {
    return List.of(this);
  }
}
