package dev.freshet.e2e.bench;

import dev.freshet.connectors.catalog.OwnedTables;
import dev.freshet.connectors.diff.SnapshotDiff;
import dev.freshet.jobs.demo.TpchQueries;
import dev.freshet.jobs.demo.TpchTables;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * Generated tables in a database of their own, which a kept warehouse has from its first run on.
 */
record Dataset(Family family, double scale) {
  /** The one view that a benchmark may make in the database. */
  static final String VIEW = "measured";

  /** A property of a database whose generation was not cut short. */
  private static final String COMPLETE = "complete";

  enum Family {
    TPCH(TpchQueries.TABLES),
    TPCH_BY_KEY(TpchQueries.TABLES),
    Q18(List.of(Q18Bench.TABLES)),
    STAR(StarSchema.TABLES);

    @SuppressWarnings("ImmutableEnumChecker") // Each comes from List.of.
    final List<String> tables;

    Family(List<String> tables) {
      this.tables = tables;
    }
  }

  /** Drops the views that a run which was stopped has left. */
  static void dropViews(Rig rig) {
    for (Namespace database : rig.catalog.listNamespaces()) {
      if (rig.catalog.loadNamespaceMetadata(database).containsKey(COMPLETE)) {
        rig.session(database.level(0)).executeSql("DROP MATERIALIZED VIEW IF EXISTS " + VIEW);
      }
    }
  }

  String database() {
    return family.name().toLowerCase(Locale.ROOT) + "_" + scaleText().replace('.', '_');
  }

  String scaleText() {
    return BigDecimal.valueOf(scale).stripTrailingZeros().toPlainString();
  }

  void generateIfMissing(Rig rig) {
    Namespace database = Namespace.of(database());
    if (!rig.catalog.namespaceExists(database)) {
      rig.catalog.createNamespace(database);
    } else if (rig.catalog.loadNamespaceMetadata(database).containsKey(COMPLETE)) {
      return;
    }
    for (TableIdentifier partial : rig.catalog.listTables(database)) {
      OwnedTables.purge(rig.catalog, partial);
    }
    double seconds =
        UpkeepBench.seconds(
            () -> {
              if (family == Family.STAR) {
                new StarSchema(rig, database(), scale).create();
              } else {
                new TpchTables(scale, family != Family.TPCH_BY_KEY)
                    .write(rig.catalog, database, family.tables.toArray(String[]::new));
              }
            });
    rig.catalog.setProperties(database, Map.of(COMPLETE, "true"));
    System.out.printf(Locale.ROOT, "Generated %s in %.0f s%n", database(), seconds);
  }

  /**
   * Shows the tables to DuckDB. It also reads their files once, or whoever ran first would pay for
   * the disk.
   */
  void attach(Rig rig, DuckDb duckdb) throws IOException {
    for (String name : family.tables) {
      Table table = rig.table(database(), name);
      duckdb.attach(name, table);
      for (FileScanTask task : SnapshotDiff.files(table, table.currentSnapshot())) {
        try (InputStream in = table.io().newInputFile(task.file().location()).newStream()) {
          in.transferTo(OutputStream.nullOutputStream());
        }
      }
    }
  }
}
