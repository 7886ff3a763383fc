package dev.freshet.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/**
 * Keeps the table in {@code docs/sql-support.md} true: each row's example is planned as both kinds
 * of view.
 */
class SqlSupportTest {
  private static final Pattern ROW =
      Pattern.compile("\\|.*\\| `(SELECT [^`]*)` \\| ([^|]*) \\| ([^|]*) \\|");

  @Test
  void eachExampleIsTakenOrRefusedAsTheTableSays() throws IOException {
    List<Matcher> rows =
        Files.readAllLines(Path.of("../docs/sql-support.md")).stream()
            .map(ROW::matcher)
            .filter(Matcher::matches)
            .toList();
    assertThat(rows).hasSizeGreaterThan(15);
    try (Lake lake = new Lake()) {
      lake.sql(
          "CREATE TABLE t (k INT, v INT, x DOUBLE, ts TIMESTAMP(6), list ARRAY<INT>); CREATE TABLE u (k INT)");
      for (Matcher row : rows) {
        for (Kind kind : List.of(Kind.CONTINUOUS, Kind.INCREMENTAL)) {
          Runnable plan =
              () ->
                  lake.sql(
                      "EXPLAIN CREATE MATERIALIZED VIEW v "
                          + kind.clause()
                          + " AS "
                          + row.group(1));
          if (row.group(kind == Kind.CONTINUOUS ? 2 : 3).equals("refused")) {
            assertThatThrownBy(plan::run, row.group(1))
                .hasMessageContaining("cannot be maintained incrementally");
          } else {
            plan.run();
          }
        }
      }
    }
  }
}
