package dev.freshet.connectors.catalog;

import org.apache.flink.annotation.Internal;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.hadoop.HadoopInputFile;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.LocationProvider;

/** Gives a table in remote storage the files that such storage needs. */
@Internal
public final class RemoteTables {
  private RemoteTables() {}

  public static boolean isLocal(InputFile file) {
    return file instanceof HadoopInputFile hadoop
        && "file".equals(hadoop.getFileSystem().getUri().getScheme());
  }

  public static boolean isRemote(Table table) {
    // Only a local folder is opened for the answer, since a remote one would need a client.
    return !table.location().matches("(/|file:).*")
        || !isLocal(table.io().newInputFile(table.location()));
  }

  /** The same table, with small files cached and its credentials renewed. */
  public static Table adapt(Table table, TableAddress address) {
    if (!(table instanceof BaseTable base
        && table.io() instanceof DelegateFileIO files
        && isRemote(table))) {
      return table;
    }
    DelegateFileIO renewed = RenewingFileIO.ifNeeded(files, address);
    return new BaseTable(
        new Operations(
            base.operations(),
            files instanceof EnvironmentFileIO ? renewed : new CachingFileIO(renewed)),
        table.name());
  }

  /** For a benchmark that wants each of its runs to read them. */
  public static void forgetSmallFiles() {
    CachingFileIO.forgetAll();
  }

  private record Operations(TableOperations table, FileIO io) implements TableOperations {
    @Override
    public TableMetadata current() {
      return table.current();
    }

    @Override
    public TableMetadata refresh() {
      return table.refresh();
    }

    @Override
    public void commit(TableMetadata base, TableMetadata next) {
      table.commit(base, next);
    }

    @Override
    public EncryptionManager encryption() {
      return table.encryption();
    }

    @Override
    public String metadataFileLocation(String file) {
      return table.metadataFileLocation(file);
    }

    @Override
    public LocationProvider locationProvider() {
      return table.locationProvider();
    }

    @Override
    public TableOperations temp(TableMetadata uncommitted) {
      return new Operations(table.temp(uncommitted), io);
    }
  }
}
