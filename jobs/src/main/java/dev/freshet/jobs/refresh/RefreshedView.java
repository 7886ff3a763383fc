package dev.freshet.jobs.refresh;

import dev.freshet.connectors.alter.Redefinition;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.format.IndexDefinition;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.cluster.Cluster;
import dev.freshet.jobs.session.Index;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.query.QueryPlanner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/** What a batch job on a view needs, taken out of the session so that it can outlast it. */
@Internal
public record RefreshedView(
    String name,
    TableAddress address,
    ViewDefinition definition,
    List<Base> bases,
    Cluster cluster,
    String generation,
    boolean isScheduled,
    @Nullable Redefinition redefinition) {
  /** A base table, and its entry in a position. */
  record Base(
      String name,
      TableAddress address,
      SourceState state,
      Map<IndexDefinition, TableAddress> indexes) {}

  /** Finds tables' indexes with one listing for each database. */
  static final class Indexes {
    private final Map<List<Object>, List<TableIdentifier>> hidden = new HashMap<>();

    List<Index> of(LakeTable table) {
      Namespace database = table.identifier().namespace();
      return Index.among(
          hidden.computeIfAbsent(
              List.of(table.name().getCatalogName(), database),
              unused -> HiddenTables.list(table.iceberg(), database)),
          table);
    }
  }

  public static RefreshedView of(Session session, View view) {
    return of(session, view, view.baseTables(session), new Indexes());
  }

  static RefreshedView of(Session session, View view, List<LakeTable> tables, Indexes indexes) {
    boolean looksUp =
        Configuration.fromMap(view.definition().settings()).get(Setting.INDEX_SELECTION)
            && session.config().get(Setting.INDEX_SELECTION);
    List<Base> bases =
        tables.stream()
            .map(
                base ->
                    new Base(
                        base.toString(),
                        base.address(),
                        view.sourceState(base),
                        looksUp
                            ? indexes.of(base).stream()
                                .collect(
                                    Collectors.toMap(
                                        Index::definition,
                                        index -> index.view().storage().address()))
                            : Map.of()))
            .toList();
    return new RefreshedView(
        view.toString(),
        view.storage().address(),
        view.definition(),
        bases,
        session.cluster(),
        view.properties().generation(),
        false,
        null);
  }

  /** The same, for a refresh that no statement has asked for. */
  RefreshedView scheduled() {
    return new RefreshedView(
        name, address, definition, bases, cluster, generation, true, redefinition);
  }

  /** For the first rows of a view's next definition, which this is of. */
  RefreshedView redefinedBy(Redefinition next) {
    return new RefreshedView(name, address, definition, bases, cluster, generation, false, next);
  }

  List<Input> baseTables(OpenCatalogs catalogs) {
    return baseTables(catalogs, new Pins(true));
  }

  /** Each at its current snapshot. */
  List<Input> baseTables(OpenCatalogs catalogs, Pins pins) {
    return bases.stream()
        .map(
            base -> {
              Table table = pins.readable(catalogs, base.address());
              return Input.at(base.name(), table, base.state(), table.currentSnapshot())
                  .withIndexes(
                      () -> {
                        Map<IndexDefinition, Table> found = new HashMap<>();
                        base.indexes()
                            .forEach(
                                (index, at) ->
                                    catalogs
                                        .find(at)
                                        .ifPresent(stored -> found.put(index, stored)));
                        return found;
                      });
            })
        .toList();
  }

  QueryPlanner planner() {
    return QueryPlanner.of(definition, BatchJobs.config(cluster.config()));
  }
}
