package dev.freshet.jobs.view;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.jobs.session.Setting;
import dev.freshet.jobs.session.Spelling;
import dev.freshet.planner.statement.StatementException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.TableProperties;

/** The {@code PROPERTIES} of a view, checked and turned into the properties of its table. */
final class ViewOptions {
  private static final String COMMIT_INTERVAL = "commit_checkpoint_interval";
  private static final String REFRESH_MODE = "refresh_mode";
  private static final List<String> KNOWN =
      List.of(COMMIT_INTERVAL, REFRESH_MODE, TableProperties.FORMAT_VERSION);

  private ViewOptions() {}

  static Map<String, String> toTableProperties(Map<String, String> given, boolean refreshed) {
    Map<String, String> properties =
        new HashMap<>(
            refreshed ? Map.of(ViewProperties.REFRESH_MODE, RefreshMode.AUTO.name()) : Map.of());
    given.forEach(
        (typed, value) -> {
          String key = typed.toLowerCase(Locale.ROOT);
          if (key.equals(refreshed ? COMMIT_INTERVAL : REFRESH_MODE)) {
            throw new StatementException(
                "Property "
                    + key
                    + " is for a view "
                    + (refreshed ? "without" : "with")
                    + " a REFRESH clause.");
          } else if (key.equals(REFRESH_MODE)) {
            properties.put(
                ViewProperties.REFRESH_MODE,
                Arrays.stream(RefreshMode.values())
                    .map(RefreshMode::name)
                    .filter(value::equalsIgnoreCase)
                    .findAny()
                    .orElseThrow(
                        () ->
                            new StatementException(
                                key
                                    + " must be one of "
                                    + Arrays.toString(RefreshMode.values())
                                    + ", not '"
                                    + value
                                    + "'.")));
          } else if (key.equals(COMMIT_INTERVAL)) {
            properties.put(
                ViewProperties.COMMIT_INTERVAL,
                Long.toString(Setting.number(key, value, 1, Integer.MAX_VALUE)));
          } else if (key.equals(TableProperties.FORMAT_VERSION)) {
            // Version 1 has no delete files.
            properties.put(key, Long.toString(Setting.number(key, value, 2, 3)));
          } else if (key.startsWith("write.")) {
            properties.put(typed, value);
          } else {
            throw new StatementException(
                "Unknown property "
                    + typed
                    + ". Did you mean "
                    + Spelling.nearest(key, KNOWN)
                    + "?");
          }
        });
    return properties;
  }
}
