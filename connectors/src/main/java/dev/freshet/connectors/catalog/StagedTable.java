package dev.freshet.connectors.catalog;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.MetadataUpdateParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.UpdateRequirements;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableCommit;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.JdbcTransaction;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * A table whose commits stay in memory until they are published as one. Unlike Iceberg's
 * transactions it can be read meanwhile, and published together with other tables.
 */
@Internal
public final class StagedTable {
  private static final int ATTEMPTS = 10;

  private final TableOperations real;
  private final TableMetadata base;
  private final Table table;
  private volatile TableMetadata staged;

  /** From the table as it was last refreshed. */
  public StagedTable(Table stored) {
    real = ((HasTableOperations) stored).operations();
    base = real.current();
    staged = base;
    table =
        new BaseTable(
            new ForwardingOperations(real, stored.io()) {
              @Override
              public TableMetadata current() {
                return staged;
              }

              @Override
              public TableMetadata refresh() {
                return staged;
              }

              @Override
              public void commit(TableMetadata from, TableMetadata next) {
                staged = next;
              }
            },
            stored.name());
  }

  /** One thread may commit to it. */
  public Table table() {
    return table;
  }

  public void change(UnaryOperator<TableMetadata> change) {
    staged = change.apply(staged);
  }

  /** What has been staged, as JSON. */
  public List<String> changes() {
    return staged.changes().stream().map(MetadataUpdateParser::toJson).toList();
  }

  /** Stages such changes again. */
  public StagedTable with(List<String> changes) {
    TableMetadata.Builder next = TableMetadata.buildFrom(staged);
    changes.forEach(json -> MetadataUpdateParser.fromJson(json).applyTo(next));
    staged = next.build();
    return this;
  }

  private boolean isChanged() {
    return !staged.changes().isEmpty();
  }

  /**
   * The same changes on a later state of the table. It fails with a {@link CommitFailedException}
   * if another writer has moved the snapshot or the schema that they start from.
   */
  @SuppressWarnings("ReferenceEquality") // Unchanged metadata is the same object.
  private TableMetadata on(TableMetadata now) {
    if (now == base) {
      return staged;
    }
    UpdateRequirements.forUpdateTable(base, staged.changes()).forEach(need -> need.validate(now));
    TableMetadata.Builder next = TableMetadata.buildFrom(now);
    staged.changes().forEach(change -> change.applyTo(next));
    return next.build();
  }

  /** It fails as {@link #on} does. */
  public void publish() {
    publishIf(now -> true);
  }

  /** A REST server applies properties to whatever it has by then, so there a short race is left. */
  public void publishIf(Predicate<TableMetadata> holds) {
    for (int attempt = 1; isChanged(); attempt++) {
      TableMetadata now = attempt == 1 ? real.current() : real.refresh();
      if (!holds.test(now)) {
        throw new CommitFailedException("Another writer has changed %s", table.name());
      }
      TableMetadata next = on(now);
      try {
        real.commit(now, next);
        return;
      } catch (CommitFailedException e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  /** In one transaction where the catalog has those, and else in the map's order. */
  public static void publish(Catalog catalog, Map<TableIdentifier, StagedTable> tables) {
    Map<TableIdentifier, StagedTable> changed = new LinkedHashMap<>(tables);
    changed.values().removeIf(table -> !table.isChanged());
    if (changed.size() < 2 || !new CatalogSupport(catalog).hasTransactions()) {
      changed.values().forEach(StagedTable::publish);
    } else if (catalog instanceof RESTCatalog rest) {
      List<TableCommit> commits = new ArrayList<>();
      changed.forEach(
          (name, table) -> commits.add(TableCommit.create(name, table.base, table.staged)));
      Supplier<Boolean> together =
          () -> {
            rest.commitTransaction(commits);
            return true;
          };
      // A server that lists no endpoints is taken to serve this one, and may not.
      if (CatalogFault.unlessRefused(together).isEmpty()) {
        changed.values().forEach(StagedTable::publish);
      }
    } else {
      publishByJdbc((JdbcCatalog) catalog, changed);
    }
    changed.values().forEach(table -> table.real.refresh());
  }

  private static void publishByJdbc(JdbcCatalog catalog, Map<TableIdentifier, StagedTable> tables) {
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
      List<JdbcTransaction.Move> moves = new ArrayList<>();
      boolean isFirst = attempt == 1;
      tables.forEach(
          (name, table) -> {
            TableMetadata now = isFirst ? table.real.current() : table.real.refresh();
            moves.add(new JdbcTransaction.Move(name, table.real, now, table.on(now)));
          });
      if (JdbcTransaction.commit(catalog, moves)) {
        return;
      }
    }
    throw new CommitFailedException("Other writers keep changing %s", tables.keySet());
  }
}
