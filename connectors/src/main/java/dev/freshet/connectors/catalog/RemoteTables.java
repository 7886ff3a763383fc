package dev.freshet.connectors.catalog;

import java.io.File;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.hadoop.HadoopInputFile;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.jdbc.RememberingCatalog;

/** Gives a table in remote storage the files that such storage needs. */
@Internal
public final class RemoteTables {
  private RemoteTables() {}

  public static boolean isLocal(InputFile file) {
    return onDisk(file).isPresent();
  }

  /** Empty for a remote file. */
  public static Optional<File> onDisk(InputFile file) {
    if (file instanceof LocalFile local) {
      return Optional.of(local.file());
    }
    return file instanceof HadoopInputFile hadoop
            && "file".equals(hadoop.getFileSystem().getUri().getScheme())
        ? Optional.of(new File(hadoop.getPath().toUri().getPath()))
        : Optional.empty();
  }

  public static boolean isRemote(Table table) {
    // Only a local folder is opened for the answer, since a remote one would need a client.
    return !table.location().matches("(/|file:).*")
        || !isLocal(table.io().newInputFile(table.location()));
  }

  /**
   * The same table, which never becomes another. A remote one has its small files cached and its
   * credentials renewed.
   */
  public static Table adapt(Table table, TableAddress address) {
    if (!(table instanceof BaseTable base)) {
      return table;
    }
    FileIO io = table.io();
    if (io instanceof DelegateFileIO files && isRemote(table)) {
      DelegateFileIO renewed = RenewingFileIO.ifNeeded(files, address);
      io = files instanceof EnvironmentFileIO ? renewed : new CachingFileIO(renewed);
    }
    return new BaseTable(
        new OneTable(base.operations(), io, table.name()), table.name(), base.reporter());
  }

  /** For a benchmark that wants each of its runs to read them. */
  public static void forgetSmallFiles() {
    CachingFileIO.forgetAll();
    RememberingCatalog.forgetAll();
  }
}
