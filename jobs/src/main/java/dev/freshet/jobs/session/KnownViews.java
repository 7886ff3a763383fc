package dev.freshet.jobs.session;

import dev.freshet.connectors.format.ViewDefinition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;

/**
 * What this process remembers of which tables are views, and of what they read, so that finding a
 * table's views does not load every table. It is only a hint: a view is loaded before it is used.
 */
@Internal
public final class KnownViews {
  private static final long TRUSTED_MILLIS = 60_000;

  /** A table that is no view reads nothing. */
  private record Known(boolean isView, Set<String> reads, long atMillis) {}

  private static final Map<ObjectIdentifier, Known> KNOWN = new ConcurrentHashMap<>();
  private static final AtomicLong CHANGES = new AtomicLong();

  private KnownViews() {}

  /** To be called when a view of this name comes or goes. */
  public static void changed(ObjectIdentifier name) {
    KNOWN.remove(name);
    CHANGES.incrementAndGet();
  }

  /** Rises with each such call. */
  public static long changes() {
    return CHANGES.get();
  }

  /** The names of a database's views for whose base tables' UUIDs the test holds. */
  public static List<ObjectIdentifier> in(
      Session session, String catalog, String database, Predicate<Set<String>> reads) {
    long now = System.currentTimeMillis();
    List<ObjectIdentifier> names = new ArrayList<>();
    for (String table : session.tableNames(catalog, database)) {
      ObjectIdentifier name = ObjectIdentifier.of(catalog, database, table);
      Known known = KNOWN.get(name);
      if (known == null || now - known.atMillis() > TRUSTED_MILLIS) {
        Optional<View> view = session.findTable(name).flatMap(View::of);
        known =
            new Known(
                view.isPresent(),
                view.stream()
                    .flatMap(found -> found.definition().tables().stream())
                    .map(ViewDefinition.BaseTable::uuid)
                    .collect(Collectors.toSet()),
                now);
        KNOWN.put(name, known);
      }
      if (known.isView() && reads.test(known.reads())) {
        names.add(name);
      }
    }
    return names;
  }
}
