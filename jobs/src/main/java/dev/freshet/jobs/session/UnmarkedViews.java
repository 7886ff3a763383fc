package dev.freshet.jobs.session;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.connectors.catalog.CatalogSupport;
import dev.freshet.connectors.catalog.DatabaseNotes;
import dev.freshet.connectors.catalog.ViewMarks;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.service.ViewService;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/**
 * Gives the first release's views the marks that they lack. That takes one load of every table, so
 * the catalog's default database has notes of how far it has come: one for each database that has
 * been searched, with the tables that could not be read, and in the end one for the whole catalog.
 */
@Internal
public record UnmarkedViews(Session session, String catalog) {
  private static final String WHOLE = "";
  private static final String DATABASE = ".";
  private static final String NO_TABLES = Json.write(List.of());

  private DatabaseNotes notes() {
    return new DatabaseNotes(
        session.iceberg(catalog),
        session.namespace(catalog, session.requireIcebergCatalog(catalog).getDefaultDatabase()),
        ViewProperties.PREFIX + "searched");
  }

  private boolean cannotExist() {
    return !new CatalogSupport(session.iceberg(catalog)).mayHoldVersion1();
  }

  /** Searches a database unless that has been done. Returns the views that it could not mark. */
  List<String> once(String database) {
    return ViewService.get()
        .hints()
        .unmarked(
            List.of(
                FlinkCatalogAccess.identity(
                    FlinkCatalogAccess.loader(session.requireIcebergCatalog(catalog))),
                database),
            () -> {
              Map<String, String> done = notes().read();
              return cannotExist()
                      || done.containsKey(WHOLE)
                      || done.containsKey(DATABASE + database)
                  ? List.of()
                  : search(database);
            });
  }

  /** Loads all the database's tables. */
  public List<String> search(String database) {
    return search(database, session.marks(catalog, database).allTables());
  }

  private List<String> search(String database, List<String> tables) {
    ViewMarks marks = session.marks(catalog, database);
    List<String> unread = new ArrayList<>();
    List<String> unmarked = new ArrayList<>();
    ViewService.get()
        .loads()
        .ofEach(
            tables,
            table ->
                session
                    .findTable(ObjectIdentifier.of(catalog, database, table))
                    .filter(found -> ViewProperties.of(found.table()).isView())
                    .isPresent(),
            (table, failure) -> {
              KnownViews.warn(ObjectIdentifier.of(catalog, database, table), failure);
              if (!CatalogFault.isRefusal(failure)) {
                unread.add(table);
              }
            })
        .forEach(
            (table, isView) -> {
              try {
                if (isView) {
                  marks.add(table);
                }
              } catch (RuntimeException readOnly) {
                unmarked.add(table);
              }
            });
    if (unmarked.isEmpty()) {
      notes().put(DATABASE + database, Json.write(unread));
    }
    return unmarked;
  }

  /** Tries the tables again that an earlier search could not read. */
  public void retry(String database) {
    String left = notes().read().getOrDefault(DATABASE + database, NO_TABLES);
    if (!left.equals(NO_TABLES)) {
      search(database, List.of(Json.read(left, String[].class)));
    }
  }

  /** Notes that later databases need no search, if all these have had theirs. */
  public void finish(List<String> databases) {
    Map<String, String> done = notes().read();
    if (!cannotExist()
        && !done.containsKey(WHOLE)
        && databases.stream().allMatch(database -> done.containsKey(DATABASE + database))) {
      notes().put(WHOLE, "true");
      databases.stream()
          .filter(database -> NO_TABLES.equals(done.get(DATABASE + database)))
          .forEach(database -> notes().remove(DATABASE + database));
    }
  }
}
