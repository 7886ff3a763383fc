package dev.freshet.jobs.sql;

import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.dialect.Dialect;
import dev.freshet.planner.dialect.TableNames;
import dev.freshet.planner.query.DialectParser;
import dev.freshet.planner.statement.SqlText;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import dev.freshet.planner.statement.StatementParser;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.sql.SqlNode;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.api.internal.TableResultImpl;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.catalog.UnresolvedIdentifier;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.delegation.PlannerFactory;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.operations.ExecutableOperation;
import org.apache.flink.table.operations.NopOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.SinkModifyOperation;
import org.apache.flink.table.operations.command.ResetOperation;
import org.apache.flink.table.operations.command.SetOperation;
import org.apache.flink.table.planner.delegation.BatchPlanner;
import org.apache.flink.table.planner.delegation.PlannerBase;
import org.apache.flink.table.planner.operations.PlannerQueryOperation;
import org.apache.flink.table.planner.operations.SqlNodeToOperationConversion;
import org.apache.flink.table.planner.parse.ExtendedParser;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Parses Freshet's statements and texts of several statements. Any other statement is respelled in
 * Flink's SQL, and is Flink's from there on.
 */
record FreshetParser(Parser flink, PlannerBase planner, PlannerFactory.Context context)
    implements Parser {
  @Override
  public List<Operation> parse(String text) {
    List<SqlText> statements = SqlText.split(text);
    if (statements.isEmpty()) {
      return List.of(new NopOperation());
    }
    return statements.size() > 1
        ? List.of(new ScriptOperation(statements, context.getExecutor()))
        : ReaderRights.parse(
            statements.get(0), context.getTableConfig(), () -> parse(statements.get(0)));
  }

  private List<Operation> parse(SqlText text) {
    Optional<Statement> own =
        StatementParser.parse(
            text,
            context.getTableConfig().get(Dialect.OPTION)::fold,
            name -> TableNames.asStored(context.getCatalogManager(), name));
    Optional<Operation> correction =
        text.changesRows()
            ? ChangeOperation.correcting(text.inPlace(), FreshetPlannerFactory.session(context))
            : Optional.empty();
    if (correction.isPresent()) {
      return List.of(correction.get());
    }
    if (own.isEmpty()) {
      List<Operation> operations = List.of(ownOrPlannedAround(text.inPlace()));
      if (operations.get(0) instanceof SelectOperation) {
        return operations;
      }
      DdlCheck.require(operations.get(0), () -> FreshetPlannerFactory.session(context));
      ViewGuard.require(operations.get(0), () -> FreshetPlannerFactory.session(context));
      if (operations.get(0) instanceof ResetOperation reset) {
        ViewService.get()
            .scriptSettings()
            .forget(context.getCatalogManager(), reset.getKey().orElse(null));
      }
      if (operations.get(0) instanceof SinkModifyOperation insert
          && insert.getChild() instanceof PlannerQueryOperation rows
          && planner instanceof BatchPlanner) {
        return List.of(
            ChangeOperation.replacing(
                    insert,
                    FreshetPlannerFactory.session(context),
                    () ->
                        new SelectOperation(
                            rows, text.text(), planner, flink, context.getExecutor()))
                .orElse(insert));
      }
      return operations.get(0) instanceof PlannerQueryOperation query
              && planner instanceof BatchPlanner
          ? List.of(new SelectOperation(query, text.text(), planner, flink, context.getExecutor()))
          : List.of(
              CatalogOperations.adapt(
                  operations.get(0), () -> FreshetPlannerFactory.session(context)));
    }
    if (own.get() instanceof Statement.SetSetting set) {
      Statement.SetSetting checked = Setting.check(set);
      ViewService.get().scriptSettings().forget(context.getCatalogManager(), checked.key());
      if (checked.key().equals(TableConfigOptions.TABLE_DML_SYNC.key())) {
        ViewService.get()
            .scriptSettings()
            .remember(context.getCatalogManager(), Setting.BATCH_INSERTS_WAIT.key(), "false");
      }
      return List.of(new ExecutableSet(checked));
    }
    if (own.get() instanceof Statement.AnalyzeQuery analyze) {
      if (!(operationOf(analyze.query().inPlace()) instanceof PlannerQueryOperation query)
          || !(planner instanceof BatchPlanner)) {
        throw new StatementException(
            "EXPLAIN ANALYZE takes a query in batch mode, a REFRESH, or MATERIALIZED VIEW and a name.");
      }
      return List.of(
          new AnalyzeOperation(
              new SelectOperation(
                  query, analyze.query().text(), planner, flink, context.getExecutor())));
    }
    return List.of(
        own.get() instanceof Statement.ExplainRewrite explain
            ? new ExplainRewriteOperation(explain.query(), this::operationOf, flink)
            : new StatementOperation(own.get()));
  }

  private Operation ownOrPlannedAround(String text) {
    try {
      return operationOf(text);
    } catch (RuntimeException e) {
      return UnreadableColumns.planAround(
          e, text, () -> FreshetPlannerFactory.session(context), planner instanceof BatchPlanner);
    }
  }

  /** As Flink's parser does it, but from the forgiving grammar. */
  private Operation operationOf(String text) {
    try {
      return ExtendedParser.INSTANCE
          .parse(text)
          .orElseGet(() -> convert(DialectParser.statement(text, planner)));
    } catch (StackOverflowError e) {
      throw new StatementException(
          "The statement is nested too deeply. Split it into several views.");
    }
  }

  private Operation convert(SqlNode statement) {
    List<Statement.PartitionField> transforms = PartitionedTableOperation.takeTransforms(statement);
    Operation operation =
        SqlNodeToOperationConversion.convert(
                planner.createFlinkPlanner(), context.getCatalogManager(), statement)
            .orElseThrow(() -> new StatementException("This kind of statement is not supported."));
    return transforms.isEmpty()
        ? operation
        : PartitionedTableOperation.of(
            operation, transforms, FreshetPlannerFactory.session(context));
  }

  @Override
  public UnresolvedIdentifier parseIdentifier(String identifier) {
    return flink.parseIdentifier(identifier);
  }

  @Override
  public ResolvedExpression parseSqlExpression(
      String expression, RowType input, @Nullable LogicalType output) {
    return flink.parseSqlExpression(expression, input, output);
  }

  @Override
  public String[] getCompletionHints(String statement, int position) {
    return flink.getCompletionHints(statement, position);
  }

  /**
   * The gateway handles a {@link SetOperation} itself, and {@code executeSql} needs one that can
   * run.
   */
  static final class ExecutableSet extends SetOperation implements ExecutableOperation {
    private final Statement.SetSetting set;

    ExecutableSet(Statement.SetSetting set) {
      super(set.key(), set.value());
      this.set = set;
    }

    @Override
    public TableResultInternal execute(ExecutableOperation.Context context) {
      context.getTableConfig().set(set.key(), set.value());
      return TableResultImpl.TABLE_RESULT_OK;
    }
  }
}
