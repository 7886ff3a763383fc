package dev.freshet.jobs.view;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.catalog.CatalogSupport;
import dev.freshet.connectors.catalog.HiddenTables;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.continuous.FirstPlan;
import dev.freshet.jobs.refresh.KeptPlan;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.continuous.PlanText;
import dev.freshet.planner.query.CheckedFunctions;
import dev.freshet.planner.query.CurrentTime;
import dev.freshet.planner.query.Determinism;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/**
 * A view that has passed every check that needs no table of its own.
 *
 * @param properties those of its table, with the definition
 */
record ViewDraft(
    ViewDefinition definition, ViewShape shape, Map<String, String> properties, String plan) {

  /** Gives any failure the prefix. */
  static <T> T naming(String prefix, Supplier<T> action) {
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

  static void requireName(Session session, ObjectIdentifier name) {
    FlinkCatalog catalog = session.requireIcebergCatalog(name.getCatalogName());
    if (!catalog.databaseExists(name.getDatabaseName())) {
      throw new StatementException("Database " + name.getDatabaseName() + " does not exist.");
    }
    if (name.getObjectName().contains("$")) {
      throw new StatementException(
          "A dollar sign in a name stands for one of Iceberg's metadata tables. Choose another name.");
    }
    if (HiddenTables.isHidden(name.getObjectName())) {
      throw new StatementException("Freshet's own tables have such names. Choose another name.");
    }
    new CatalogSupport(FlinkCatalogAccess.uncached(catalog)).requireName(name.getObjectName());
  }

  /** With the names and the settings that the session has. */
  static ViewDraft of(Session session, ObjectIdentifier name, Statement.CreateView statement) {
    return of(session, name, statement, inlined -> new SessionNames(session, inlined));
  }

  /** {@code lookUp} is given the views whose queries are to stand in the place of their tables. */
  static ViewDraft of(
      Session session,
      ObjectIdentifier name,
      Statement.CreateView statement,
      Function<List<View>, SessionNames> lookUp) {
    Map<String, String> properties = ViewOptions.of(session, name, statement);
    ViewProperties options = new ViewProperties(properties);
    List<View> inlined = new ArrayList<>();
    SessionNames names;
    QueryPlanner planner;
    RelNode query;
    do {
      names = lookUp.apply(inlined);
      planner = names.planner(new Configuration());
      query = planner.parse(statement.query().inPlace());
    } while (inlined.addAll(Lineage.overlapping(session, names.tables(), options)));
    names.sqlViews().forEach(planner::checkSyntax);
    Determinism.require(query);
    ViewShape shape =
        ViewShape.of(
            query.getRowType(), statement.columns(), statement.partitioning(), statement.order());
    ViewDefinition definition = names.definition(statement, name.getCatalogName(), inlined);
    properties.putAll(GroupRules.check(session, name, definition, options));

    Optional<RefreshMode> mode = options.refreshMode();
    String plan;
    TableSizes sizes;
    if (mode.isPresent()) {
      long now = System.currentTimeMillis();
      Configuration config = session.cluster().config();
      KeptPlan kept =
          KeptPlan.take(definition, shape.schema(), mode.get(), TableSizes.NONE, config, now);
      sizes = kept.plan().tellingSizes(session, definition, shape.schema(), kept.planner());
      if (!sizes.equals(TableSizes.NONE)) {
        kept = KeptPlan.take(definition, shape.schema(), mode.get(), sizes, config, now);
      }
      plan = kept.plan().describe(definition);
      kept.giveBack();
    } else {
      FirstPlan first = FirstPlan.choose(session, definition);
      definition = first.definition();
      sizes = first.sizes();
      plan = PlanText.of(first.plan().root());
    }
    if (!sizes.equals(TableSizes.NONE)) {
      properties.put(ViewProperties.TABLE_SIZES, Json.write(sizes));
    }
    CheckedFunctions.require(query);
    if (CurrentTime.isUsedBy(query)) {
      properties.put(ViewProperties.USES_TIME, "true");
    }
    properties.put(ViewProperties.VERSION, ViewProperties.SECOND_VERSION);
    properties.put(ViewProperties.DEFINITION, Json.write(definition));
    if (statement.comment() != null) {
      properties.put(ViewOptions.COMMENT, statement.comment());
    }
    return new ViewDraft(definition, shape, properties, noteOn(inlined) + plan);
  }

  private static String noteOn(List<View> inlined) {
    return inlined.isEmpty()
        ? ""
        : "The queries of "
            + inlined
            + " are computed again inside this view. It reaches a table through them by two paths, and outside a group continuous views do not commit the same position.\n";
  }
}
