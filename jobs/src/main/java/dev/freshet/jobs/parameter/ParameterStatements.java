package dev.freshet.jobs.parameter;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Parameter;
import dev.freshet.connectors.clock.ParameterStore;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.statement.Spelling;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.util.Util;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkCatalogAccess;

/** {@code SHOW PARAMETERS}, {@code ALTER SYSTEM} and {@code ALTER DATABASE}. */
@Internal
public final class ParameterStatements {
  /** The default of {@code barrier_interval_ms}, for the jobs that a session starts. */
  private static final ConfigOption<Duration> BARRIER_INTERVAL =
      ConfigOptions.key("freshet.barrier-interval").durationType().noDefaultValue();

  /** A task's default buffer is this share of a slot's managed memory. */
  private static final int DIRTY_SHARE = 24;

  /** A row of {@code SHOW PARAMETERS}. */
  public record Listing(String name, String value, String source, String description) {}

  private ParameterStatements() {}

  public static Map<Parameter, String> defaults(Configuration config) {
    Map<Parameter, String> defaults = new EnumMap<>(Parameter.class);
    config
        .getOptional(BARRIER_INTERVAL)
        .ifPresent(
            interval ->
                defaults.put(Parameter.BARRIER_INTERVAL_MS, Long.toString(interval.toMillis())));
    config
        .getOptional(TaskManagerOptions.MANAGED_MEMORY_SIZE)
        .map(
            managed ->
                managed.getMebiBytes()
                    / config.get(TaskManagerOptions.NUM_TASK_SLOTS)
                    / DIRTY_SHARE)
        .ifPresent(
            mebibytes ->
                defaults.put(
                    Parameter.DIRTY_STATE_BUFFER_SIZE,
                    Math.max(4, Math.min(64, mebibytes)) + "mb"));
    return defaults;
  }

  /** The values for the database that a table of this name is in. */
  public static Map<Parameter, ParameterStore.Value> values(
      Session session, ObjectIdentifier table) {
    return store(session, table.getCatalogName())
        .read(session.namespace(table.getCatalogName(), table.getDatabaseName()));
  }

  private static ParameterStore store(Session session, String catalog) {
    FlinkCatalog flink = session.requireIcebergCatalog(catalog);
    return new ParameterStore(
        FlinkCatalogAccess.uncached(flink),
        FlinkCatalogAccess.loader(flink),
        defaults(session.config()),
        address ->
            LakeTable.load(flink, session.qualify(List.of("any")), address.identifier())
                .map(LakeTable::table));
  }

  public static List<Listing> show(Session session) {
    return values(session, session.qualify(List.of("any"))).entrySet().stream()
        .map(
            entry ->
                new Listing(
                    entry.getKey().key(),
                    entry.getValue().text(),
                    entry.getValue().source(),
                    entry.getKey().description()))
        .toList();
  }

  public static void alter(Session session, Statement.AlterParameter statement) {
    Parameter parameter =
        Parameter.named(statement.name())
            .orElseThrow(
                () ->
                    new StatementException(
                        "Unknown parameter "
                            + statement.name()
                            + ". Did you mean "
                            + Spelling.nearest(
                                statement.name(),
                                Arrays.stream(Parameter.values()).map(Parameter::key).toList())
                            + "?"));
    String value = statement.value() == null ? null : checked(parameter, statement.value());
    List<String> database = statement.database();
    if (database == null) {
      store(session, session.catalogs().getCurrentCatalog()).set(null, parameter, value);
      return;
    }
    String catalog = database.size() > 1 ? database.get(0) : session.catalogs().getCurrentCatalog();
    if (database.size() > 2
        || !session.requireIcebergCatalog(catalog).databaseExists(Util.last(database))) {
      throw new StatementException("Database " + String.join(".", database) + " does not exist.");
    }
    store(session, catalog).set(session.namespace(catalog, Util.last(database)), parameter, value);
  }

  /** Keeps a new database from inheriting the values of a dropped one of its name. */
  public static void forgetDropped(Session session, String catalog, String database) {
    if (session
        .icebergCatalog(catalog)
        .filter(found -> !found.databaseExists(database))
        .isPresent()) {
      ParameterStore store = store(session, catalog);
      Namespace namespace = session.namespace(catalog, database);
      store
          .read(namespace)
          .forEach(
              (parameter, value) -> {
                if (value.source().equals("database")) {
                  store.set(namespace, parameter, null);
                }
              });
    }
  }

  /** Refuses an interval that {@code sink_decouple} rules out. */
  public static void requireAllowed(Session session, ObjectIdentifier table, long commitInterval) {
    if (Cadence.of(values(session, table), commitInterval, 0).checkpointsPerCommit()
        != commitInterval) {
      throw new StatementException(
          "commit_checkpoint_interval must be 1 while sink_decouple is false. Leave it out, or run ALTER SYSTEM SET sink_decouple = true.");
    }
  }

  private static String checked(Parameter parameter, String value) {
    return switch (parameter) {
      case SINK_DECOUPLE -> Boolean.toString(Setting.flag(parameter.key(), value));
      case BARRIER_INTERVAL_MS, CHECKPOINT_FREQUENCY ->
          Long.toString(
              Setting.number(parameter.key(), value, parameter.least(), parameter.most()));
      case DIRTY_STATE_BUFFER_SIZE -> {
        long bytes;
        try {
          bytes = MemorySize.parseBytes(value);
        } catch (IllegalArgumentException notASize) {
          bytes = 0;
        }
        if (bytes < parameter.least() || bytes > parameter.most()) {
          throw new StatementException(
              parameter.key()
                  + " must be a size from "
                  + new MemorySize(parameter.least())
                  + " to "
                  + new MemorySize(parameter.most())
                  + ", such as '16mb', not '"
                  + value
                  + "'.");
        }
        yield value;
      }
    };
  }
}
