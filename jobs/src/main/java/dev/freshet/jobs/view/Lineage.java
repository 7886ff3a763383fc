package dev.freshet.jobs.view;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Follows a view's base tables down through the views among them. */
final class Lineage {
  private Lineage() {}

  /** The views from one that the definition reads down to the target, if it reaches that. */
  static Optional<String> pathTo(Session session, ViewDefinition definition, View target) {
    if (definition.reads(target.storage().uuid())) {
      return Optional.of(target.toString());
    }
    return viewsIn(session, definition)
        .flatMap(
            view ->
                pathTo(session, view.definition(), target)
                    .map(path -> view + " -> " + path)
                    .stream())
        .findFirst();
  }

  private static Stream<View> viewsIn(Session session, ViewDefinition definition) {
    return definition.tables().stream().flatMap(base -> bound(session, base).stream());
  }

  private static Optional<View> bound(Session session, ViewDefinition.BaseTable base) {
    return session
        .findTable(base.identifier())
        .filter(table -> table.uuid().equals(base.uuid()))
        .flatMap(View::of);
  }

  /**
   * The views among the tables that share something below them with another of the tables. Two such
   * may never record the same snapshot of it, so a view that read both would mix two.
   */
  static List<View> overlapping(Session session, List<ViewDefinition.BaseTable> tables) {
    List<Set<String>> reached = tables.stream().map(base -> reach(session, base)).toList();
    return IntStream.range(0, tables.size())
        .filter(
            i ->
                IntStream.range(0, tables.size())
                    .anyMatch(
                        other ->
                            other != i
                                && reached.get(i).stream()
                                    .anyMatch(
                                        uuid ->
                                            !uuid.equals(tables.get(i).uuid())
                                                && reached.get(other).contains(uuid))))
        .mapToObj(tables::get)
        .flatMap(base -> bound(session, base).stream())
        .toList();
  }

  /** The UUIDs of a table and of all below it. */
  private static Set<String> reach(Session session, ViewDefinition.BaseTable base) {
    Set<String> uuids = new HashSet<>(Set.of(base.uuid()));
    bound(session, base)
        .ifPresent(
            view ->
                view.definition().tables().forEach(below -> uuids.addAll(reach(session, below))));
    return uuids;
  }
}
