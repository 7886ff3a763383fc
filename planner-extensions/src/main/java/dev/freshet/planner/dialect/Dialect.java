package dev.freshet.planner.dialect;

import dev.freshet.planner.statement.StatementException;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** Decides what a text means, where Flink and PostgreSQL read it differently. */
@Internal
public enum Dialect {
  FLINK,
  POSTGRES;

  public static final ConfigOption<Dialect> OPTION =
      ConfigOptions.key("sql_dialect").enumType(Dialect.class).defaultValue(FLINK);

  public static Dialect named(String name) {
    return Stream.of(values())
        .filter(dialect -> dialect.name().equalsIgnoreCase(name))
        .findAny()
        .orElseThrow(
            () ->
                new StatementException(
                    OPTION.key() + " must be flink or postgres, not '" + name + "'."));
  }

  /** What a name without quotes stands for. */
  public String fold(String name) {
    return this == POSTGRES ? name.toLowerCase(Locale.ROOT) : name;
  }
}
