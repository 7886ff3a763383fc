package dev.freshet.planner.dialect;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlWindow;
import org.jspecify.annotations.Nullable;

/**
 * The names that a part of a query can see. It serves to respell the query, and is no judge of it:
 * a name that it cannot place is left for Flink's validator.
 */
final class Scope {
  /** An item of {@code FROM}. Its columns are null where they are not known. */
  record Source(@Nullable String alias, @Nullable List<Column> columns) {}

  final @Nullable Scope outer;
  final List<Source> sources = new ArrayList<>();

  /** The {@code WITH} queries that it declares. */
  final List<Source> withQueries = new ArrayList<>();

  /** The select list's aliases, each with its expression. */
  final Map<String, SqlNode> aliases = new HashMap<>();

  final Map<String, SqlWindow> windows = new HashMap<>();

  Scope(@Nullable Scope outer) {
    this.outer = outer;
  }

  /** A scope inside this one, whose columns come first. */
  Scope with(@Nullable List<Column> columns) {
    Scope inner = new Scope(this);
    inner.sources.add(new Source(null, columns));
    inner.windows.putAll(windows);
    return inner;
  }

  /** From this scope outwards. */
  List<Scope> chain() {
    return Stream.iterate(this, Objects::nonNull, scope -> scope.outer).toList();
  }

  boolean knowsAllColumns() {
    return chain().stream()
        .flatMap(scope -> scope.sources.stream())
        .allMatch(source -> source.columns() != null);
  }

  /**
   * The column or the field that a name stands for. Where it differs in case alone, the name is
   * corrected in place.
   */
  Optional<Column> resolve(SqlIdentifier name) {
    for (boolean anyCase : new boolean[] {false, true}) {
      for (Scope scope : chain()) {
        Optional<Column> found = scope.find(name, anyCase);
        if (found.isPresent()) {
          return found;
        }
      }
      // A column that is not known might have just this name.
      if (!knowsAllColumns()) {
        break;
      }
    }
    return Optional.empty();
  }

  private Optional<Column> find(SqlIdentifier name, boolean anyCase) {
    List<String> parts = new ArrayList<>(name.names);
    Optional<Source> source =
        parts.size() > 1 ? pick(sources, Source::alias, name, 0, anyCase) : Optional.empty();
    source.ifPresent(found -> parts.set(0, requireNonNull(found.alias())));
    List<Column> candidates =
        source.map(List::of).orElse(sources).stream()
            .flatMap(one -> Stream.ofNullable(one.columns()).flatMap(List::stream))
            .toList();
    Optional<Column> column = Optional.empty();
    for (int i = source.isPresent() ? 1 : 0; i < parts.size(); i++) {
      if (column.isPresent()) {
        RelDataType struct = column.get().type().get();
        candidates = struct != null && struct.isStruct() ? Column.of(struct) : List.of();
      }
      column = pick(candidates, Column::name, name, i, anyCase);
      if (column.isEmpty()) {
        return column;
      }
      parts.set(i, column.get().name());
    }
    if (!parts.equals(name.names)) {
      name.setNames(parts, null);
    }
    return column;
  }

  /**
   * What a part of a name stands for: the item of just that name, or else, if it has no quotes, the
   * one whose name differs only in case.
   */
  static <T> Optional<T> pick(
      Collection<T> items,
      Function<T, @Nullable String> nameOf,
      SqlIdentifier name,
      int part,
      boolean anyCase) {
    String typed = name.names.get(part);
    Optional<T> exact = items.stream().filter(item -> typed.equals(nameOf.apply(item))).findFirst();
    if (exact.isPresent() || !anyCase || name.getComponentParserPosition(part).isQuoted()) {
      return exact;
    }
    List<T> near =
        items.stream().filter(item -> typed.equalsIgnoreCase(nameOf.apply(item))).toList();
    return near.stream().map(nameOf).distinct().count() == 1
        ? Optional.of(near.get(0))
        : Optional.empty();
  }
}
