package dev.freshet.jobs.session;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.ViewHints;
import dev.freshet.jobs.service.ViewService;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;

/** Finds views by their {@link ViewHints}, without loading every table. */
@Internal
public final class KnownViews {
  private KnownViews() {}

  /** A database's views, by hints that are no older than that. */
  public static Map<ObjectIdentifier, ViewHints.Hint> in(
      Session session, String catalog, String database, long oldestMillis) {
    Map<ObjectIdentifier, ViewHints.Hint> views = new LinkedHashMap<>();
    for (String table : session.tableNames(catalog, database)) {
      ObjectIdentifier name = ObjectIdentifier.of(catalog, database, table);
      ViewHints.Hint hint =
          ViewService.get().hints().of(name, oldestMillis, () -> load(session, name));
      if (hint.isView()) {
        views.put(name, hint);
      }
    }
    return views;
  }

  private static ViewHints.Hint load(Session session, ObjectIdentifier name) {
    Optional<View> view = session.findTable(name).flatMap(View::of);
    return new ViewHints.Hint(
        view.isPresent(),
        view.stream()
            .flatMap(found -> found.definition().tables().stream())
            .map(ViewDefinition.BaseTable::uuid)
            .collect(Collectors.toSet()),
        view.map(View::bytes).orElse(0L),
        System.currentTimeMillis());
  }
}
