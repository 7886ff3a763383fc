package dev.freshet.jobs.sql;

import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.delegation.Planner;
import org.apache.flink.table.delegation.PlannerFactory;
import org.apache.flink.table.planner.delegation.BatchPlanner;
import org.apache.flink.table.planner.delegation.StreamPlanner;

/**
 * Flink's planners with Freshet's parser. It takes the identifier of Flink's own factory, so that
 * {@code executeSql}, the gateway and the SQL client all get it without being told.
 */
@Internal
public final class FreshetPlannerFactory implements PlannerFactory {
  @Override
  public String factoryIdentifier() {
    return DEFAULT_IDENTIFIER;
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public Planner create(PlannerFactory.Context context) {
    ScriptSettings.restore(context.getCatalogManager(), context.getTableConfig());
    return switch (context.getTableConfig().get(ExecutionOptions.RUNTIME_MODE)) {
      case STREAMING ->
          new StreamPlanner(
              context.getExecutor(),
              context.getTableConfig(),
              context.getModuleManager(),
              context.getFunctionCatalog(),
              context.getCatalogManager(),
              context.getClassLoader()) {
            @Override
            public Parser getParser() {
              return new FreshetParser(super.getParser(), context);
            }
          };
      case BATCH ->
          new BatchPlanner(
              context.getExecutor(),
              context.getTableConfig(),
              context.getModuleManager(),
              context.getFunctionCatalog(),
              context.getCatalogManager(),
              context.getClassLoader()) {
            @Override
            public Parser getParser() {
              return new FreshetParser(super.getParser(), context);
            }
          };
      case AUTOMATIC ->
          throw new TableException("execution.runtime-mode must be BATCH or STREAMING.");
    };
  }
}
