package dev.freshet.jobs.refresh;

import dev.freshet.connectors.catalog.StagedTable;
import dev.freshet.connectors.commit.CannotContinue;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * The commits of one refresh that wait in memory for each other, so that a catalog with
 * transactions takes them in one request.
 */
final class Landing {
  /**
   * Another writer may have compacted a table since it was loaded. Up to this much work, to start
   * again after that is cheaper than to ask each time.
   */
  private static final Duration LITTLE_WORK = Duration.ofMillis(200);

  private final long start = System.nanoTime();
  private final Catalog catalog;
  private final Map<TableIdentifier, StagedTable> waiting = new LinkedHashMap<>();

  Landing(Catalog catalog) {
    this.catalog = catalog;
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** The table with commits that stay in memory. */
  StagedTable stage(Table table) {
    if (System.nanoTime() - start > LITTLE_WORK.toNanos()) {
      table.refresh();
    }
    return new StagedTable(table);
  }

  /** Returns the table, to commit to. */
  Table add(TableIdentifier name, StagedTable staged) {
    waiting.put(name, staged);
    return staged.table();
  }

  /** In the order in which they were added. Nothing waits afterwards, even after a failure. */
  void publish() {
    try {
      StagedTable.publish(catalog, waiting);
    } catch (CommitFailedException | ValidationException e) {
      throw new CannotContinue("other writers keep changing its table");
    } finally {
      waiting.clear();
    }
  }
}
