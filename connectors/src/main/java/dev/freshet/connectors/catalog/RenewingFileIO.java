package dev.freshet.connectors.catalog;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.apache.flink.util.InstantiationUtil;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.StorageCredential;
import org.apache.iceberg.io.SupportsStorageCredentials;

/**
 * The files of a table whose catalog hands out credentials that expire. Iceberg renews those only
 * if the server names an endpoint for it. This loads the table again when half their time is over.
 */
final class RenewingFileIO extends ForwardingFileIO {
  private static final List<String> EXPIRY =
      List.of("s3.session-token-expires-at-ms", "gcs.oauth2.token-expires-at");
  private static final List<String> ENDPOINT =
      List.of("client.refresh-credentials-endpoint", "gcs.oauth2.refresh-credentials-endpoint");

  private final TableAddress address;
  private DelegateFileIO files;
  private long renewAt;

  private RenewingFileIO(TableAddress address, DelegateFileIO files) {
    this.address = address;
    this.files = files;
    this.renewAt = halfLife(files);
  }

  /** The files themselves, unless their credentials need this. */
  static DelegateFileIO ifNeeded(DelegateFileIO files, TableAddress address) {
    return files instanceof SupportsStorageCredentials
            && expiry(files).isPresent()
            && settings(files).noneMatch(all -> ENDPOINT.stream().anyMatch(all::containsKey))
        ? new RenewingFileIO(address, files)
        : files;
  }

  private static Stream<Map<String, String>> settings(FileIO files) {
    return Stream.concat(
        Stream.of(files.properties()),
        ((SupportsStorageCredentials) files).credentials().stream().map(StorageCredential::config));
  }

  private static OptionalLong expiry(FileIO files) {
    return settings(files)
        .flatMap(all -> EXPIRY.stream().flatMap(key -> Stream.ofNullable(all.get(key))))
        .mapToLong(Long::parseLong)
        .min();
  }

  private static long halfLife(FileIO files) {
    return System.currentTimeMillis() / 2 + expiry(files).orElse(Long.MAX_VALUE) / 2;
  }

  @Override
  synchronized DelegateFileIO files() {
    if (System.currentTimeMillis() >= renewAt) {
      try (SharedCatalog shared = SharedCatalog.use(address.catalog())) {
        // The client would otherwise be told that nothing has changed, and keep the old ones.
        shared.catalog().invalidateTable(address.identifier());
        FileIO renewed =
            CatalogFault.asking(
                "renew the credentials for table " + address,
                () -> shared.catalog().loadTable(address.identifier()).io());
        // The catalog closes its own when it is closed, or when that table is collected.
        files = InstantiationUtil.cloneUnchecked((DelegateFileIO) renewed);
        renewAt = halfLife(files);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return files;
  }
}
