package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.dialect.Dialect;
import dev.freshet.planner.dialect.Respelling;
import dev.freshet.planner.function.FunctionModule;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.api.bridge.java.internal.StreamTableEnvironmentImpl;
import org.apache.flink.table.catalog.CatalogFunctionImpl;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.FunctionCatalog;
import org.apache.flink.table.catalog.GenericInMemoryCatalogStore;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.functions.UserDefinedFunctionHelper;
import org.apache.flink.table.module.ModuleManager;
import org.apache.flink.table.planner.calcite.FlinkContext;
import org.apache.flink.table.planner.calcite.FlinkPlannerImpl;
import org.apache.flink.table.planner.calcite.FlinkRelBuilder;
import org.apache.flink.table.planner.calcite.RexFactory;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.apache.flink.table.planner.operations.SqlNodeConvertContext;
import org.apache.flink.table.planner.plan.optimize.program.BatchOptimizeContext;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkChainedProgram;
import org.jspecify.annotations.Nullable;

/**
 * A batch planner of its own for one view's query, which sees nothing but {@link Names} and the
 * view's settings. So a query has the meaning that Flink's batch mode gives it, and keeps it.
 *
 * <p>It leans on {@code PlannerBase}, and on the context that Flink's optimizer programs take.
 */
@Internal
public final class QueryPlanner {
  private final StreamExecutionEnvironment streams;
  private final @Nullable StreamTableEnvironmentImpl tables;
  private final PlannerBase planner;

  /** {@code config} is for the jobs that it plans, and {@code settings} are the view's. */
  public QueryPlanner(
      Names names,
      String catalog,
      String database,
      Map<String, String> settings,
      Configuration config) {
    Configuration all = new Configuration(config);
    settings.forEach(all::setString);
    all.set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
    streams = new StreamExecutionEnvironment(all);
    tables = blankEnvironment(streams, all);
    planner = (PlannerBase) tables.getPlanner();
    names.catalogs().forEach(name -> register(name, names));
    tables.useCatalog(catalog);
    tables.useDatabase(database);
    tables.loadModule(
        "user",
        new org.apache.flink.table.module.Module() {
          @Override
          public Set<String> listFunctions() {
            return names.functionNames();
          }

          @Override
          public Optional<FunctionDefinition> getFunctionDefinition(String name) {
            return names.function(name.toLowerCase(Locale.ROOT)).map(QueryPlanner::instantiate);
          }
        });
    FunctionModule.loadInto(
        planner.getFlinkContext().getModuleManager(), tables.getCatalogManager());
    tables.useModules("user", "core", FunctionModule.NAME);
  }

  /**
   * Plans with a session's own batch planner the trees that this has made. It has no {@link
   * #tables}.
   */
  public QueryPlanner(PlannerBase session) {
    streams = session.getExecEnv();
    tables = null;
    planner = session;
  }

  public static QueryPlanner of(ViewDefinition view, Configuration config) {
    return new QueryPlanner(
        Names.of(view), view.currentCatalog(), view.currentDatabase(), view.settings(), config);
  }

  @SuppressWarnings("deprecation") // The only way to register a catalog object.
  private void register(String name, Names names) {
    tables().registerCatalog(name, new BoundCatalog(name, names));
  }

  private static FunctionDefinition instantiate(String className) {
    return UserDefinedFunctionHelper.instantiateFunction(
        QueryPlanner.class.getClassLoader(), null, className, new CatalogFunctionImpl(className));
  }

  /**
   * The query's tree as it was written, with a readable name for each column, and the {@link
   * CurrentTime} as a parameter.
   */
  public RelNode parse(String query) {
    return treeOf(syntaxOf(query));
  }

  /** The same for a query that Freshet has put together from a user's expressions. */
  public RelNode parse(SqlNode query) {
    return treeOf(DialectParser.respelled(query, planner, true));
  }

  private RelNode treeOf(SqlNode parsed) {
    FlinkPlannerImpl flink = planner.createFlinkPlanner();
    if (!parsed.isA(SqlKind.QUERY)) {
      throw new StatementException("AS must be followed by a query.");
    }
    parsed.accept(new SyntaxCheck());
    SqlNode validated = flink.validate(parsed);
    RelNode tree = CurrentTime.asParameter(flink.rel(validated).project());
    List<String> names = ColumnNames.of(validated, tree.getRowType().getFieldNames());
    return LogicalProject.create(
        tree,
        List.of(),
        tree.getCluster().getRexBuilder().identityProjects(tree.getRowType()),
        names,
        Set.of());
  }

  /** A view whose settings name no dialect is older than they are, and is Flink's SQL already. */
  private SqlNode syntaxOf(String query) {
    return config().getOptional(Dialect.OPTION).isPresent()
        ? DialectParser.parse(query, planner, true)
        : Respelling.intervalsOnly(planner.createFlinkPlanner().parser().parse(query));
  }

  /** Refuses in a SQL view's text what {@link #parse} refuses in a query's own. */
  public void checkSyntax(ViewDefinition.SqlView view) {
    try {
      planner.createFlinkPlanner().parser().parse(view.query()).accept(new SyntaxCheck());
    } catch (StatementException e) {
      throw new StatementException("It reads the SQL view " + view.name() + ". " + e.getMessage());
    }
  }

  /** The query in Flink's SQL and with full names, which mean the same in any database. */
  public String expand(String query) {
    SqlNodeConvertContext flink =
        new SqlNodeConvertContext(planner.createFlinkPlanner(), tables().getCatalogManager());
    return flink.expandSqlIdentifiers(flink.toQuotedSqlString(syntaxOf(query)));
  }

  public FlinkRelBuilder builder() {
    return planner.createRelBuilder();
  }

  public RexBuilder rex() {
    return planner.plannerContext().getCluster().getRexBuilder();
  }

  public TableConfig config() {
    return planner.getTableConfig();
  }

  public ClassLoader classLoader() {
    return planner.getFlinkContext().getClassLoader();
  }

  public StreamExecutionEnvironment streams() {
    return streams;
  }

  public StreamTableEnvironmentImpl tables() {
    return requireNonNull(tables);
  }

  /** Runs some of the programs of Flink's batch optimizer, by their names. */
  RelNode run(RelNode tree, String... programs) {
    FlinkChainedProgram<BatchOptimizeContext> all = FlinkBatchProgram.buildProgram(config());
    RelNode result = tree;
    for (String name : programs) {
      result = all.get(name).get().optimize(result, new OptimizeContext());
    }
    return result;
  }

  private final class OptimizeContext implements BatchOptimizeContext {
    private final FlinkContext flink = planner.getFlinkContext();

    @Override
    public boolean isBatchMode() {
      return true;
    }

    @Override
    public TableConfig getTableConfig() {
      return config();
    }

    @Override
    public FunctionCatalog getFunctionCatalog() {
      return flink.getFunctionCatalog();
    }

    @Override
    public CatalogManager getCatalogManager() {
      return flink.getCatalogManager();
    }

    @Override
    public ModuleManager getModuleManager() {
      return flink.getModuleManager();
    }

    @Override
    public RexFactory getRexFactory() {
      return flink.getRexFactory();
    }

    @Override
    public FlinkRelBuilder getFlinkRelBuilder() {
      return builder();
    }

    @Override
    public boolean needFinalTimeIndicatorConversion() {
      return true;
    }

    @Override
    public ClassLoader getClassLoader() {
      return classLoader();
    }
  }

  /** One that knows none of the warehouse's catalogs. */
  public static StreamTableEnvironmentImpl blankEnvironment(
      StreamExecutionEnvironment streams, Configuration all) {
    return (StreamTableEnvironmentImpl)
        StreamTableEnvironment.create(
            streams,
            EnvironmentSettings.newInstance()
                .withConfiguration(all)
                .withBuiltInCatalogName("$freshet")
                .withCatalogStore(new GenericInMemoryCatalogStore())
                .build());
  }
}
