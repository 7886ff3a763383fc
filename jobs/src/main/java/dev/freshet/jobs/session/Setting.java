package dev.freshet.jobs.session;

import dev.freshet.connectors.clock.Parameter;
import dev.freshet.planner.dialect.Dialect;
import dev.freshet.planner.statement.Spelling;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** Freshet's session settings. */
@Internal
public final class Setting {
  public static final ConfigOption<Boolean> LOCALITY =
      ConfigOptions.key("enable_locality_backfill").booleanType().defaultValue(true);
  public static final ConfigOption<Boolean> BACKGROUND_DDL =
      ConfigOptions.key("background_ddl").booleanType().defaultValue(false);

  public static final ConfigOption<Boolean> INDEX_SELECTION =
      ConfigOptions.key("enable_index_selection").booleanType().defaultValue(true);

  /** Whether a new view orders its joins, and adds up below them, by the sizes of its tables. */
  public static final ConfigOption<Boolean> JOIN_REORDER =
      ConfigOptions.key("enable_join_reorder").booleanType().defaultValue(true);

  public static final ConfigOption<Boolean> REWRITE =
      ConfigOptions.key("enable_materialized_view_rewrite").booleanType().defaultValue(true);
  public static final ConfigOption<Long> BACKFILL_RATE =
      ConfigOptions.key("backfill_rate_limit").longType().noDefaultValue();

  /**
   * Whether {@code table.dml-sync} follows the runtime mode, so that only a batch {@code INSERT}
   * waits for its job.
   */
  public static final ConfigOption<Boolean> BATCH_INSERTS_WAIT =
      ConfigOptions.key("freshet.batch-inserts-wait").booleanType().defaultValue(false);

  /** Whether the engine runs the batch queries that it can. If not, Flink's operators run all. */
  public static final ConfigOption<Boolean> ENGINE_SELECTS =
      ConfigOptions.key("enable_engine_select").booleanType().defaultValue(true);

  /** A stale view is topped up if its tables have so many rows. With 0 it is, whatever the cost. */
  public static final ConfigOption<Long> TOP_UP_ROWS =
      ConfigOptions.key("freshet.top-up-rows").longType().defaultValue(100_000L);

  private static final List<String> NAMES =
      List.of(
          REWRITE.key(),
          ENGINE_SELECTS.key(),
          BACKFILL_RATE.key(),
          LOCALITY.key(),
          INDEX_SELECTION.key(),
          JOIN_REORDER.key(),
          BACKGROUND_DDL.key(),
          Dialect.OPTION.key());

  private Setting() {}

  /**
   * Refuses a wrong value, and a near miss of a name. Any other key is Flink's, and passes as it
   * is.
   */
  public static Statement.SetSetting check(Statement.SetSetting set) {
    if (Parameter.named(set.key()).isPresent()) {
      throw new StatementException(
          set.key()
              + " is a parameter, not a setting of the session. Run ALTER SYSTEM SET "
              + set.key()
              + " = "
              + set.value()
              + ".");
    }
    String key = Spelling.nearest(set.key(), NAMES);
    int distance = Spelling.distance(set.key(), key);
    if (distance > 3) {
      return set;
    }
    if (distance > 0) {
      throw new StatementException("Unknown setting " + set.key() + ". Did you mean " + key + "?");
    }
    if (key.equals(Dialect.OPTION.key())) {
      return new Statement.SetSetting(
          key, Dialect.named(set.value()).name().toLowerCase(Locale.ROOT));
    }
    return new Statement.SetSetting(
        key,
        key.equals(BACKFILL_RATE.key())
            ? rate(key, set.value())
            : Boolean.toString(flag(key, set.value())));
  }

  /** A rate is stored as 0 where there is no limit. */
  public static String rate(String name, String value) {
    return value.equalsIgnoreCase("default") || value.equalsIgnoreCase("none")
        ? "0"
        : Long.toString(number(name, value, 1, Integer.MAX_VALUE));
  }

  public static boolean flag(String name, String value) {
    return switch (value.toLowerCase(Locale.ROOT)) {
      case "true", "on" -> true;
      case "false", "off" -> false;
      default ->
          throw new StatementException(name + " must be true or false, not '" + value + "'.");
    };
  }

  public static long number(String name, String value, long least, long most) {
    if (value.matches("\\d{1,18}")
        && Long.parseLong(value) >= least
        && Long.parseLong(value) <= most) {
      return Long.parseLong(value);
    }
    throw new StatementException(
        name + " must be a whole number from " + least + " to " + most + ", not '" + value + "'.");
  }
}
