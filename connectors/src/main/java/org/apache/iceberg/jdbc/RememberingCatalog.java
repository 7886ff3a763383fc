package org.apache.iceberg.jdbc;

import dev.freshet.connectors.catalog.JdbcConnections;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.common.DynFields;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Cache;
import org.apache.iceberg.shaded.com.github.benmanes.caffeine.cache.Caffeine;

/**
 * A JDBC catalog that does not parse a metadata file which this process has just read or written.
 * It still asks the database which file is a table's current one, and such a file never changes.
 */
@Internal
public class RememberingCatalog extends JdbcCatalog {
  /** A commit hands on its snapshots, and each keeps its list of manifests once that was read. */
  private static final int MOST_SNAPSHOTS_HANDED_ON = 200;

  private static final DynFields.UnboundField<JdbcUtil.SchemaVersion> SCHEMA_VERSION =
      DynFields.builder().hiddenImpl(JdbcCatalog.class, "schemaVersion").build();

  /** Each table's last, by its catalog's name and its own. */
  private static final Cache<List<Object>, TableMetadata> LAST =
      Caffeine.newBuilder()
          .softValues()
          .maximumSize(1000)
          .expireAfterWrite(Duration.ofMinutes(10))
          .executor(Runnable::run)
          .build();

  public RememberingCatalog() {
    this(JdbcConnections::new);
  }

  protected RememberingCatalog(Function<Map<String, String>, JdbcClientPool> connections) {
    super(null, connections, true);
  }

  /** For a benchmark or a test that wants the files read again. */
  public static void forgetAll() {
    LAST.invalidateAll();
  }

  /** Takes the metadata that was just written to a file. */
  static void remember(String catalog, TableIdentifier table, TableMetadata metadata, String file) {
    if (metadata.snapshots().size() <= MOST_SNAPSHOTS_HANDED_ON) {
      LAST.put(
          List.of(catalog, table),
          TableMetadata.buildFrom(metadata).discardChanges().withMetadataLocation(file).build());
    }
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier table) {
    List<Object> key = List.of(name(), table);
    return new JdbcTableOperations(
        connectionPool(),
        super.newTableOps(table).io(),
        name(),
        table,
        properties(),
        SCHEMA_VERSION.get(this)) {
      @Override
      protected void refreshFromMetadataLocation(String file) {
        // As many retries as Iceberg makes.
        refreshFromMetadataLocation(file, null, 20, this::read);
      }

      private TableMetadata read(String file) {
        TableMetadata metadata = LAST.getIfPresent(key);
        if (metadata == null || !file.equals(metadata.metadataFileLocation())) {
          metadata = TableMetadataParser.read(io(), file);
          LAST.put(key, metadata);
        }
        return metadata;
      }

      @Override
      protected String writeNewMetadata(TableMetadata metadata, int version) {
        String file = super.writeNewMetadata(metadata, version);
        remember(name(), table, metadata, file);
        return file;
      }
    };
  }
}
