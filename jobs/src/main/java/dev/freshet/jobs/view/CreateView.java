package dev.freshet.jobs.view;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.index.Index;
import dev.freshet.planner.continuous.ContinuousPlan;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.FlinkCatalogAccess;
import dev.freshet.connectors.catalog.OwnedTables;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.continuous.ContinuousViews;
import dev.freshet.jobs.refresh.RefreshPlan;
import dev.freshet.jobs.refresh.RefreshView;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.continuous.PlanText;
import dev.freshet.planner.query.Determinism;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.flink.FlinkCatalog;

/** {@code CREATE MATERIALIZED VIEW}, and its {@code EXPLAIN}. */
@Internal
public final class CreateView {

  /** Flink's settings that change what a query means, and Freshet's that change its plan. */
  private static final List<String> MEANING =
      List.of(
          ExecutionConfigOptions.TABLE_EXEC_LEGACY_CAST_BEHAVIOUR.key(), Setting.LOCALITY.key(), Setting.INDEX_SELECTION.key());

  private final Session session;
  private final Statement.CreateView statement;
  private final ObjectIdentifier name;

  /** A view that has passed every check that needs no table. */
  private record Checked(
      FlinkCatalog catalog,
      ViewDefinition definition,
      ViewShape shape,
      Map<String, String> properties,
      String plan) {}

  public CreateView(Session session, Statement.CreateView statement) {
    this.session = session;
    this.statement = statement;
    this.name = session.qualify(statement.name());
  }

  public String explain() {
    return naming(() -> check().plan());
  }

  public void run() {
    naming(
        () -> {
          boolean taken = session.catalogs().getTable(name).isPresent();
          if (taken && statement.ifNotExists()) {
            return name;
          }
          Optional<View> replaced = session.findTable(name).flatMap(View::of);
          if (taken && !(statement.orReplace() && replaced.isPresent())) {
            throw new StatementException(
                replaced.isPresent()
                    ? "It already exists. Drop it, or use CREATE OR REPLACE."
                    : "A table or view of that name already exists.");
          }
          Checked checked = check();
          replaced.ifPresentOrElse(
              old -> replace(old, checked),
              () -> create(name, checked, !session.config().get(Setting.BACKGROUND_DDL)));
          return name;
        });
  }

  private <T> T naming(Supplier<T> action) {
    String prefix = "Cannot create view " + LakeTable.label(name) + ": ";
    try {
      return action.get();
    } catch (Unsupported e) {
      throw new StatementException(
          prefix
              + e.getMessage()
              + " Or make it a view with a REFRESH clause and refresh_mode AUTO, PCT or FULL.");
    } catch (RuntimeException | AssertionError e) {

      throw StatementException.from(prefix, e);
    } catch (StackOverflowError e) {
      throw new StatementException(
          prefix + "its query is nested too deeply to plan. Split it into several views.");
    }
  }

  private Checked check() {
    FlinkCatalog catalog = session.requireIcebergCatalog(name.getCatalogName());
    if (!catalog.databaseExists(name.getDatabaseName())) {
      throw new StatementException("Database " + name.getDatabaseName() + " does not exist.");
    }
    Map<String, String> properties =
        ViewOptions.toTableProperties(statement.properties(), statement.refreshing() != null);
    Map<String, String> settings = new TreeMap<>(session.config().toMap());
    settings.keySet().retainAll(MEANING);
    String zone = session.config().get(TableConfigOptions.LOCAL_TIME_ZONE);
    settings.put(
        TableConfigOptions.LOCAL_TIME_ZONE.key(),
        zone.equals("default") ? ZoneId.systemDefault().getId() : zone);

    CatalogManager catalogs = session.catalogs();
    SessionNames names = new SessionNames(session);
    QueryPlanner planner =
        new QueryPlanner(
            names,
            catalogs.getCurrentCatalog(),
            catalogs.getCurrentDatabase(),
            settings,
            new Configuration());
    RelNode query = planner.parse(statement.query().inPlace());
    Determinism.require(query);
    ViewShape shape =
        ViewShape.of(query.getRowType(), statement.columns(), statement.partitioning());
    ViewDefinition definition =
        new ViewDefinition(
            statement.text(),
            statement.query().text(),
            name.getCatalogName(),
            catalogs.getCurrentCatalog(),
            catalogs.getCurrentDatabase(),
            settings,
            names.tables(),
            names.sqlViews(),
            names.functions(), List.of(), List.of());
Optional<RefreshMode> mode = new ViewProperties(properties).refreshMode();
String plan;
if (mode.isPresent()) { plan = RefreshPlan.of(definition, shape.schema(), mode.get(), planner).describe(definition); } else {
List<ViewDefinition.ChosenIndex> offered = usableIndexes(definition);
ContinuousPlan continuous = ContinuousViews.plan(definition.withIndexes(offered), planner);
definition = definition.withIndexes(offered.stream().filter(index -> continuous.reads(index.definition())).toList());
plan = PlanText.of(continuous.root()); }

    properties.put(ViewProperties.VERSION, ViewProperties.CURRENT_VERSION);
    properties.put(ViewProperties.DEFINITION, Json.write(definition));
    if (statement.comment() != null) {
      properties.put("comment", statement.comment());
    }
    return new Checked(catalog, definition, shape, properties, plan);
  }

  private List<ViewDefinition.ChosenIndex> usableIndexes(ViewDefinition definition) {
if (!session.config().get(Setting.INDEX_SELECTION)) { return List.of(); }
return definition.tables().stream().map(base -> session.table(base.identifier().toList())).flatMap(table -> Index.of(table).stream().filter(index -> index.isUsable(table.table()))).map(Index::chosen).toList(); }

private View create(ObjectIdentifier as, Checked checked, boolean waits) {
TableIdentifier identifier = FlinkCatalogAccess.identifier(checked.catalog(), as.toObjectPath());
Table table = OwnedTables.create(FlinkCatalogAccess.uncached(checked.catalog()), identifier, checked.shape().schema(), checked.shape().partitioning(), SortOrder.unsorted(), checked.properties());
View view = new View(new LakeTable(as, checked.catalog(), identifier, table), checked.definition());
DropView.unlessItFails(session, view, () -> fill(view, waits));
return view; }

  private void fill(View view, boolean waits) {
    Statement.Refreshing refreshing = statement.refreshing();
    if (refreshing == null) {
      ContinuousViews.start(session, view);
      if (waits) {
        ContinuousViews.await(session, view, () -> view.properties().position().isPresent());
      }
    } else if (!refreshing.deferred()) {
      RefreshView.run(
          session,
          view,
          Statement.RefreshView.of(view.storage().name().toList(), waits));
    }
  }

  /**
   * Builds the new view under another name, so that the old rows stay readable until it is whole.
   */
  private void replace(View old, Checked checked) {
    if (checked.definition().tables().stream()
        .anyMatch(base -> base.uuid().equals(old.storage().uuid()))) {
      throw new StatementException("It would read itself.");
    }
    DropView.requireNoDependents(session, old, "Drop them first.");
    String staging = name.getObjectName() + "_" + UUID.randomUUID().toString().substring(0, 8);
    View built =
        create(
            ObjectIdentifier.of(name.getCatalogName(), name.getDatabaseName(), staging),
            checked,
            true);
    ContinuousViews.stop(session, built);
    DropView.unlessItFails(session, built, () -> {
DropView.release(session, old);
OwnedTables.replace(old.storage().iceberg(), old.storage().identifier(), built.storage().identifier()); });
checked.catalog().catalog().invalidateTable(old.storage().identifier());
    if (built.isContinuous()) {
      ContinuousViews.start(session, session.view(name.toList()));
    }
  }
}
