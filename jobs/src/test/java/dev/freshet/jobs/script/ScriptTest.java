package dev.freshet.jobs.script;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.connectors.TableWriter;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.Driver;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs each query of each script as a view on each driver. {@code -Dscript=NAME} picks the scripts
 * whose names start so, and {@code -Dscript=NAME.txt:LINE} one query.
 */
class ScriptTest {
  private static final String ERROR = "error: ";

  private record Target(String view, Driver driver, RefreshMode mode) {}

  static Stream<Arguments> quick() throws IOException {
    return casesIn("src/test/resources/scripts");
  }

  static Stream<Arguments> slow() throws IOException {
    return casesIn("src/test/resources/scripts/slow");
  }

  private static Stream<Arguments> casesIn(String folder) throws IOException {
    List<Arguments> cases = new ArrayList<>();
    try (Stream<Path> files = Files.list(Path.of(folder))) {
      for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
        Script script = Script.read(file);
        script.cases().stream()
            .filter(one -> one.place().startsWith(System.getProperty("script", "")))
            .forEach(one -> cases.add(Arguments.of(one, Named.of(file.toString(), script))));
      }
    }
    return cases.stream();
  }

  @ParameterizedTest(allowZeroInvocations = true)
  @MethodSource("slow")
  @Tag("slow")
  void aQueryOfALongScript(Script.Case query, Script script) {
    aQuery(query, script);
  }

  @ParameterizedTest(allowZeroInvocations = true)
  @MethodSource("quick")
  void aQuery(Script.Case query, Script script) {
    List<Target> targets = new ArrayList<>();
    for (Driver driver : Driver.chosen(script.drivers())) {
      targets.add(
          new Target(
              "on_" + driver.name().toLowerCase(Locale.ROOT), driver, RefreshMode.INCREMENTAL));
      if (driver == Driver.LOCAL) {
        targets.add(new Target("in_full", driver, RefreshMode.FULL));
      }
    }
    try (Lake lake = new Lake()) {
      lake.sql("SET sql_dialect = " + script.dialect());
      for (Script.Definition table : script.tables()) {
        TableWriter writer = lake.create(table.name(), table.columns());
        writer.appendAll(
            table.rows().stream().map(row -> Script.parse(row, writer.table().schema())).toList());
      }
      for (int step = 0; step <= script.changes().size(); step++) {
        if (step > 0) {
          Script.Change change = script.changes().get(step - 1);
          List<Target> held =
              targets.stream()
                  .filter(target -> change.together() && target.driver() == Driver.STREAMING)
                  .toList();
          held.forEach(target -> lake.sql("ALTER MATERIALIZED VIEW " + target.view() + " SUSPEND"));
          apply(lake, change.edits());
          held.forEach(target -> lake.sql("ALTER MATERIALIZED VIEW " + target.view() + " RESUME"));
        }
        if (query.results().isEmpty()) {
          for (Target target : targets) {
            advance(lake, target, query, step);
            Oracle.assertCurrent(lake, target.view(), query.reference());
            Oracle.assertEverySnapshot(lake, target.view(), query.reference());
          }
          continue;
        }
        assertThat(query.results()).as("a result after each change").hasSizeGreaterThan(step);
        if (!expect(lake, targets, query, step)) {
          break;
        }
      }
    }
  }

  /** Returns false if the result is an error, after which the views cannot go on. */
  private static boolean expect(Lake lake, List<Target> targets, Script.Case query, int step) {
    List<String> expected = query.results().get(step);
    boolean fails = !expected.isEmpty() && expected.get(0).startsWith(ERROR);
    for (Target target : targets) {
      String where = query.place() + ", " + target.view() + ", after " + step + " changes";
      if (fails) {
        assertThatThrownBy(() -> advance(lake, target, query, step), where)
            .hasMessageContaining(expected.get(0).substring(ERROR.length()));
      } else {
        advance(lake, target, query, step);
        assertThat(lake.rows(target.view()).stream().map(Script::print))
            .as(where)
            .containsExactlyInAnyOrderElementsOf(expected);
      }
    }
    return !fails;
  }

  private static void advance(Lake lake, Target target, Script.Case query, int step) {
    if (step == 0) {
      target.driver().create(lake, target.view(), target.mode(), query.query());
    } else {
      target.driver().catchUp(lake, target.view());
    }
  }

  /** Makes one commit to each table that has edits. */
  private static void apply(Lake lake, List<Script.Edit> edits) {
    for (String table : edits.stream().map(Script.Edit::table).distinct().toList()) {
      TableWriter writer = lake.writer(table);
      List<List<Object>> added = new ArrayList<>();
      List<List<Object>> removed = new ArrayList<>();
      edits.stream()
          .filter(edit -> edit.table().equals(table))
          .forEach(
              edit ->
                  (edit.adds() ? added : removed)
                      .add(Script.parse(edit.row(), writer.table().schema())));
      if (removed.isEmpty()) {
        writer.appendAll(added);
      } else {
        writer.update(TableWriter.Deletion.POSITION, removed::remove, added);
        assertThat(removed).as("rows to remove that %s lacks", table).isEmpty();
      }
    }
  }
}
