package dev.freshet.connectors.catalog;

import java.util.Collection;
import java.util.Map;
import org.apache.iceberg.hadoop.HadoopFileIO;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** Passes each call on to other files. */
abstract class ForwardingFileIO implements DelegateFileIO {
  private static final int FEW_FILES = 8;

  abstract DelegateFileIO files();

  @Override
  public InputFile newInputFile(String path) {
    return files().newInputFile(path);
  }

  @Override
  public InputFile newInputFile(String path, long length) {
    return files().newInputFile(path, length);
  }

  @Override
  public OutputFile newOutputFile(String path) {
    return files().newOutputFile(path);
  }

  @Override
  public void deleteFile(String path) {
    files().deleteFile(path);
  }

  @Override
  public void deleteFiles(Iterable<String> paths) {
    // Hadoop's bulk delete sleeps 10 ms for its threads, and most commits leave a file or two.
    if (files() instanceof HadoopFileIO
        && paths instanceof Collection<String> few
        && few.size() <= FEW_FILES) {
      few.forEach(this::deleteFile);
    } else {
      files().deleteFiles(paths);
    }
  }

  @Override
  public Iterable<FileInfo> listPrefix(String prefix) {
    return files().listPrefix(prefix);
  }

  @Override
  public void deletePrefix(String prefix) {
    files().deletePrefix(prefix);
  }

  @Override
  public Map<String, String> properties() {
    return files().properties();
  }
}
