package dev.freshet.connectors.catalog;

import static dev.freshet.connectors.TableWriter.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.TableWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.RememberingCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RememberingCatalogTest {
  private static final TableIdentifier NAME = TableIdentifier.of("db", "t");
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "k", Types.IntegerType.get()));

  @TempDir Path folder;

  @Test
  void itGivesWhatIcebergsCatalogGivesWhoeverHasWritten() {
    Random random = new Random(1);
    try (JdbcCatalog own = open(new RememberingCatalog());
        JdbcCatalog other = open(new JdbcCatalog())) {
      own.createTable(NAME, SCHEMA);
      for (int step = 0; step < 40; step++) {
        JdbcCatalog writer = random.nextInt(3) == 0 ? other : own;
        if (step % 15 == 14) {
          writer.dropTable(NAME, true);
          writer.createTable(NAME, SCHEMA);
        } else if (step % 7 == 6) {
          new TableWriter(writer.loadTable(NAME)).append(row(step)).expireAllButCurrent();
        } else {
          Transaction two = writer.loadTable(NAME).newTransaction();
          new TableWriter(two.table()).append(row(step)).append(row(-step));
          two.updateProperties().set("step", "" + step).commit();
          two.commitTransaction();
        }

        TableMetadata given = metadata(own);
        TableMetadata stored = metadata(other);
        assertThat(given.metadataFileLocation()).isEqualTo(stored.metadataFileLocation());
        assertThat(given.changes()).isEmpty();
        assertThat(TableMetadataParser.toJson(given)).isEqualTo(TableMetadataParser.toJson(stored));
        assertThat(metadata(own)).as("it is parsed once").isSameAs(given);
      }
    }
  }

  private JdbcCatalog open(JdbcCatalog catalog) {
    catalog.setConf(new org.apache.hadoop.conf.Configuration(false));
    catalog.initialize(
        "lake",
        Map.of(
            "uri", "jdbc:sqlite:" + folder.resolve("catalog.db"),
            "warehouse", "file://" + folder,
            "io-impl", WarehouseFileIO.class.getName()));
    return catalog;
  }

  private static TableMetadata metadata(JdbcCatalog catalog) {
    return ((BaseTable) catalog.loadTable(NAME)).operations().current();
  }
}
