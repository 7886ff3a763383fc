package dev.freshet.jobs.session;

import dev.freshet.connectors.catalog.CatalogFault;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.ViewHints;
import dev.freshet.jobs.service.ViewService;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds views by their marks, and loads no other table. One that cannot be loaded does not hide the
 * rest.
 */
@Internal
public final class KnownViews {
  private static final Logger LOG = LoggerFactory.getLogger(KnownViews.class);

  private KnownViews() {}

  /**
   * The tables of a database that may be views, sorted. None in a catalog that is not Iceberg's.
   */
  public static List<ObjectIdentifier> names(Session session, String catalog, String database) {
    if (session.icebergCatalog(catalog).isEmpty()) {
      return List.of();
    }
    Set<String> names = new TreeSet<>(new UnmarkedViews(session, catalog).once(database));
    names.addAll(
        CatalogFault.asking(
            "list database " + database, session.marks(catalog, database)::markedTables));
    return names.stream().map(name -> ObjectIdentifier.of(catalog, database, name)).toList();
  }

  /** The views among the tables, in their order. */
  public static List<View> load(
      Session session,
      List<ObjectIdentifier> names,
      BiConsumer<ObjectIdentifier, RuntimeException> unreadable) {
    return ViewService.get()
        .loads()
        .ofEach(names, name -> session.findTable(name).flatMap(View::of), unreadable)
        .values()
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  public static void warn(ObjectIdentifier name, RuntimeException failure) {
    LOG.warn("Cannot load {}: {}", LakeTable.label(name), failure.toString());
  }

  /** The views of the current database, by name. */
  public static List<View> current(Session session) {
    return load(session, currentNames(session), KnownViews::warn);
  }

  public static List<ObjectIdentifier> currentNames(Session session) {
    return names(
        session, session.catalogs().getCurrentCatalog(), session.catalogs().getCurrentDatabase());
  }

  /** Those of all the databases that the catalog's user may list. */
  public static List<View> all(Session session, String catalog) {
    return load(
        session,
        inEachDatabase(session, catalog, database -> names(session, catalog, database)),
        KnownViews::warn);
  }

  /** What the function finds in the databases that the catalog's user may list. */
  public static <T> List<T> inEachDatabase(
      Session session, String catalog, Function<String, List<T>> find) {
    return databases(session, catalog).stream()
        .flatMap(database -> CatalogFault.unlessRefused(() -> find.apply(database)).stream())
        .flatMap(List::stream)
        .toList();
  }

  /** For a user who may not list them, the catalog's default and the session's own. */
  public static List<String> databases(Session session, String catalog) {
    return session
        .icebergCatalog(catalog)
        .map(
            iceberg ->
                CatalogFault.unlessRefused(iceberg::listDatabases)
                    .orElseGet(
                        () ->
                            Stream.of(
                                    iceberg.getDefaultDatabase(),
                                    session.catalogs().getCurrentDatabase())
                                .distinct()
                                .toList()))
        .orElse(List.of());
  }

  /** A database's views, by what this process has lately seen of them. */
  public static Map<ObjectIdentifier, ViewHints.Hint> hints(
      Session session, String catalog, String database) {
    ViewHints hints = ViewService.get().hints();
    List<ObjectIdentifier> names = names(session, catalog, database);
    List<ObjectIdentifier> unknown =
        names.stream().filter(name -> hints.of(name).isEmpty()).toList();
    List<View> loaded = load(session, unknown, KnownViews::warn);
    unknown.forEach(name -> hints.put(name, Set.of(), 0));
    loaded.forEach(KnownViews::remember);
    Map<ObjectIdentifier, ViewHints.Hint> views = new LinkedHashMap<>();
    names.forEach(name -> hints.of(name).ifPresent(hint -> views.put(name, hint)));
    return views;
  }

  public static void remember(View view) {
    ViewService.get()
        .hints()
        .put(
            view.storage().name(),
            view.definition().tables().stream()
                .map(ViewDefinition.BaseTable::uuid)
                .collect(Collectors.toSet()),
            view.bytes());
  }
}
