package dev.freshet.connectors.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.connectors.format.ViewProperties;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Tells which of a database's tables may be views, without loading any. A mark is a hash of the
 * name: a property of the database where writers of those cannot undo each other, and otherwise an
 * empty hidden table.
 *
 * <p>No view is left without its mark, because each side looks again after its own write: {@code
 * CREATE} marks before and after it makes the table, and whoever removes a mark puts it back if the
 * view is then there.
 */
@Internal
public record ViewMarks(Catalog catalog, Namespace database) {
  private static final String PROPERTY = ViewProperties.PREFIX + "view.";
  private static final String TABLE = "view_";

  /** Some catalogs list a name in another case than it was given in. */
  private static String markOf(String name) {
    UUID hash = UUID.nameUUIDFromBytes(name.toLowerCase(Locale.ROOT).getBytes(UTF_8));
    return hash.toString().replace("-", "").substring(0, 16);
  }

  private boolean areProperties() {
    return new CatalogSupport(catalog).setsPropertiesSingly();
  }

  private Set<String> marks() {
    if (areProperties()) {
      try {
        return PropertyUtil.propertiesWithPrefix(
                ((SupportsNamespaces) catalog).loadNamespaceMetadata(database), PROPERTY)
            .keySet();
      } catch (NoSuchNamespaceException e) {
        return Set.of();
      }
    }
    return Stream.concat(
            HiddenTables.list(catalog, database).stream()
                .map(table -> HiddenTables.nameOf(table.name()))
                .filter(name -> name.startsWith(TABLE))
                .map(name -> name.substring(TABLE.length())),
            inherited().read().keySet().stream())
        .collect(Collectors.toSet());
  }

  /** Those from before a REST server was put in front of a JDBC catalog. */
  private DatabaseNotes inherited() {
    return new DatabaseNotes(catalog, database, PROPERTY);
  }

  /** The database's tables that are not hidden, sorted. */
  public List<String> allTables() {
    return HiddenTables.tablesIn(catalog, database).stream()
        .map(TableIdentifier::name)
        .filter(name -> !HiddenTables.isHidden(name))
        .sorted()
        .toList();
  }

  /** Those of them that are marked. */
  public List<String> markedTables() {
    return tablesWith(marks());
  }

  private List<String> tablesWith(Set<String> marks) {
    return marks.isEmpty()
        ? List.of()
        : allTables().stream().filter(name -> marks.contains(markOf(name))).toList();
  }

  private boolean has(String name) {
    return areProperties() ? marks().contains(markOf(name)) : catalog.tableExists(tableOf(name));
  }

  private TableIdentifier tableOf(String name) {
    return HiddenTables.locate(catalog, database, TABLE + markOf(name));
  }

  public void add(String name) {
    if (has(name)) {
      return;
    }
    try {
      if (areProperties()) {
        ((SupportsNamespaces) catalog)
            .setProperties(database, Map.of(PROPERTY + markOf(name), "true"));
      } else {
        HiddenTables.createEmpty(
            catalog,
            tableOf(name),
            Map.of("comment", "Tells Freshet that " + name + " is a view."));
      }
    } catch (RuntimeException e) {
      if (!has(name)) {
        throw e;
      }
    }
  }

  public void remove(String name) {
    removeAll(Set.of(markOf(name)));
  }

  /** The marks of no table, as a crash or another engine's rename leaves them. */
  public Set<String> dangling() {
    Set<String> left = new HashSet<>(marks());
    tablesWith(left).forEach(name -> left.remove(markOf(name)));
    return left;
  }

  /** Leaves the marks that a view needs. */
  public void removeAll(Set<String> marks) {
    Set<String> unneeded = new HashSet<>(marks);
    viewsWith(marks).forEach(name -> unneeded.remove(markOf(name)));
    for (String mark : unneeded) {
      if (areProperties()) {
        ((SupportsNamespaces) catalog).removeProperties(database, Set.of(PROPERTY + mark));
      } else {
        HiddenTables.drop(catalog, database, TABLE + mark);
        if (inherited().read().containsKey(mark)) {
          inherited().remove(mark);
        }
      }
    }
    viewsWith(unneeded).forEach(this::add);
  }

  private List<String> viewsWith(Set<String> marks) {
    return tablesWith(marks).stream().filter(this::isView).toList();
  }

  private boolean isView(String name) {
    try {
      return ViewProperties.of(catalog.loadTable(TableIdentifier.of(database, name))).isView();
    } catch (NoSuchTableException droppedMeanwhile) {
      return false;
    }
  }
}
