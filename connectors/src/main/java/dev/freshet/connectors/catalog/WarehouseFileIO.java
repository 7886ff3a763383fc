package dev.freshet.connectors.catalog;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.flink.annotation.Internal;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * Iceberg's Hadoop file access with plain local files. Hadoop's default writes a checksum file
 * beside each, and starts a {@code chmod} process for both, which is most of a small commit's time.
 */
@Internal
public final class WarehouseFileIO extends HadoopFileIO {
  @Override
  public void setConf(Configuration given) {
    Configuration conf = new Configuration(given);
    conf.setClass("fs.file.impl", PlainFiles.class, org.apache.hadoop.fs.FileSystem.class);
    conf.setBoolean("fs.file.impl.disable.cache", true);
    super.setConf(conf);
  }

  @Override
  public InputFile newInputFile(String path) {
    return LocalFile.at(path).map(InputFile.class::cast).orElseGet(() -> super.newInputFile(path));
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    return LocalFile.at(path)
        .map(InputFile.class::cast)
        .orElseGet(() -> super.newInputFile(path, length));
  }

  @Override
  public OutputFile newOutputFile(String path) {
    return LocalFile.at(path)
        .map(OutputFile.class::cast)
        .orElseGet(() -> super.newOutputFile(path));
  }

  @Override
  public void deleteFile(String path) {
    LocalFile.at(path)
        .ifPresentOrElse(local -> local.file().delete(), () -> super.deleteFile(path));
  }

  /** Leaves permissions to the process's umask. */
  public static final class PlainFiles extends RawLocalFileSystem {
    @Override
    public String getScheme() {
      return "file";
    }

    /**
     * Hadoop's own stream turns a failed write into an {@link Error}, which few callers clean up
     * after.
     */
    @Override
    protected OutputStream createOutputStreamWithMode(
        Path path, boolean append, FsPermission permission) throws IOException {
      return new FileOutputStream(pathToFile(path), append);
    }

    /** Hadoop's own status starts an {@code ls} process for each file of a listing. */
    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      FileStatus file = super.getFileStatus(path);
      return new FileStatus(
          file.getLen(),
          file.isDirectory(),
          file.getReplication(),
          file.getBlockSize(),
          file.getModificationTime(),
          file.getPath());
    }

    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }
}
