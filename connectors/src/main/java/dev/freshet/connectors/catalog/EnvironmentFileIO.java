package dev.freshet.connectors.catalog;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.hadoop.HadoopConfigurable;
import org.apache.iceberg.hadoop.SerializableConfiguration;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.StorageCredential;
import org.apache.iceberg.io.SupportsStorageCredentials;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.iceberg.util.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The files of an {@link EnvironmentCatalogs environment catalog}. A table's {@link FileIO} holds
 * all the catalog's options, and travels in job graphs, which high availability stores. This one
 * holds the variables' names, and each process makes the real one from their values. It also lets
 * the catalog's own reads of metadata go through the {@link CachingFileIO cache}.
 */
@Internal
public final class EnvironmentFileIO extends ForwardingFileIO
    implements HadoopConfigurable, SupportsStorageCredentials {
  /** Followed by an option's key, and holds that option as it was written. */
  private static final String WRITTEN = "freshet.written.";

  private final Map<String, String> options = new HashMap<>();
  private final List<StorageCredential> credentials = new ArrayList<>();
  private @Nullable SerializableSupplier<Configuration> hadoop;
  private transient @Nullable DelegateFileIO files;

  /** The options with which a catalog uses this class in the place of its own choice. */
  static Map<String, String> optionsFor(Map<String, String> written, String defaultClass) {
    Map<String, String> options = EnvironmentCatalogs.resolve(written);
    String chosen = options.getOrDefault(CatalogProperties.FILE_IO_IMPL, defaultClass);
    if (canStandFor(chosen)) {
      written.forEach(
          (key, value) -> {
            if (!value.equals(options.get(key))) {
              options.put(WRITTEN + key, value);
            }
          });
      options.put(WRITTEN + CatalogProperties.FILE_IO_IMPL, chosen);
      options.put(CatalogProperties.FILE_IO_IMPL, EnvironmentFileIO.class.getName());
    }
    return options;
  }

  private static boolean canStandFor(String className) {
    Class<?> type = org.apache.iceberg.common.DynClasses.builder().impl(className).orNull().build();
    return type != null && DelegateFileIO.class.isAssignableFrom(type);
  }

  /** A value that a REST catalog has put in the place of the user's stays. */
  @Override
  public void initialize(Map<String, String> given) {
    options.putAll(given);
    EnvironmentCatalogs.resolve(written(given))
        .forEach(
            (key, value) -> {
              if (value.equals(given.get(key))) {
                options.remove(key);
              }
            });
    options.remove(CatalogProperties.FILE_IO_IMPL);
  }

  private static Map<String, String> written(Map<String, String> options) {
    return PropertyUtil.propertiesWithPrefix(options, WRITTEN);
  }

  @Override
  synchronized DelegateFileIO files() {
    if (files == null) {
      Map<String, String> all = EnvironmentCatalogs.resolve(written(options));
      all.putAll(options);
      files =
          new CachingFileIO(
              (DelegateFileIO)
                  CatalogUtil.loadFileIO(
                      all.get(CatalogProperties.FILE_IO_IMPL), all, getConf(), credentials));
    }
    return files;
  }

  @Override
  public void setCredentials(List<StorageCredential> vended) {
    credentials.clear();
    credentials.addAll(vended);
  }

  @Override
  public List<StorageCredential> credentials() {
    return List.copyOf(credentials);
  }

  @Override
  public void setConf(Configuration conf) {
    hadoop = new SerializableConfiguration(conf);
  }

  @Override
  public @Nullable Configuration getConf() {
    return hadoop == null ? null : hadoop.get();
  }

  @Override
  public void serializeConfWith(
      Function<Configuration, SerializableSupplier<Configuration>> serializer) {
    hadoop = hadoop == null ? null : serializer.apply(hadoop.get());
  }

  @Override
  public synchronized void close() {
    if (files != null) {
      files.close();
    }
  }
}
