package dev.freshet.connectors.catalog;

import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.InstantiationUtil;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkCatalogAccess;
import org.jspecify.annotations.Nullable;

/**
 * One client of a catalog for all the jobs and refreshes of a process that name it by the same
 * options. They share its connections, its login and its {@link TablePolls}. It is closed with its
 * last user.
 */
final class SharedCatalog implements Closeable {
  private static final Map<List<Object>, SharedCatalog> OPEN = new HashMap<>();

  final TablePolls polls = new TablePolls();
  private final List<Object> key;
  private final CatalogLoader loader;
  private int users;
  private @Nullable Catalog catalog;

  private SharedCatalog(List<Object> key, CatalogLoader loader) {
    this.key = key;
    this.loader = loader;
  }

  /** Each call needs its {@link #close}. */
  static SharedCatalog use(CatalogLoader loader) {
    synchronized (OPEN) {
      SharedCatalog shared =
          OPEN.computeIfAbsent(
              FlinkCatalogAccess.identity(loader), key -> new SharedCatalog(key, loader));
      shared.users++;
      return shared;
    }
  }

  synchronized Catalog catalog() {
    if (catalog == null) {
      catalog = connect();
    }
    return catalog;
  }

  /**
   * The client outlives the job that first needs it, whose class loader Flink then closes. A copy
   * of the loader has a Hadoop configuration that does not hold on to that one.
   */
  private Catalog connect() {
    ClassLoader own = SharedCatalog.class.getClassLoader();
    try (TemporaryClassLoaderContext unused = TemporaryClassLoaderContext.of(own)) {
      return InstantiationUtil.cloneUnchecked(loader).loadCatalog();
    } catch (RuntimeException e) {
      if (ExceptionUtils.findThrowable(e, NoSuchMethodException.class).isEmpty()) {
        throw e;
      }
    }
    // Its class came with the job.
    return loader.loadCatalog();
  }

  @Override
  public void close() throws IOException {
    synchronized (OPEN) {
      if (--users > 0) {
        return;
      }
      OPEN.remove(key);
    }
    synchronized (this) {
      if (catalog instanceof Closeable closeable) {
        closeable.close();
      }
    }
  }
}
