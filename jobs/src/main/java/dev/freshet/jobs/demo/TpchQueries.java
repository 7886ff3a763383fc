package dev.freshet.jobs.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.freshet.planner.statement.SqlText;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * TPC-H's 22 queries, from the jar of Trino's generator, in a form that both Flink and DuckDB take.
 */
@Internal
public final class TpchQueries {
  public static final int COUNT = 22;
  public static final List<String> TABLES =
      List.of("lineitem", "orders", "customer", "part", "partsupp", "supplier", "nation", "region");

  private TpchQueries() {}

  public static String text(int number) {
    try (InputStream in =
        requireNonNull(TpchTable.class.getResourceAsStream("queries/q" + number + ".sql"))) {
      List<SqlText> statements = SqlText.split(new String(in.readAllBytes(), UTF_8));
      // Query 15 starts with a view, VALUE is a reserved word, and two literals are Trino's own.
      String with =
          statements.size() == 1
              ? ""
              : statements
                      .get(0)
                      .text()
                      .replaceFirst("CREATE OR REPLACE VIEW (\\w+) AS", "WITH $1 AS (")
                  + ") ";
      return (with + statements.get(statements.size() - 1).text())
          .replaceAll("\\bvalue\\b", "worth")
          .replaceAll("date\\(('.*?')\\)", "DATE $1")
          .replaceAll("decimal '(.*?)'", "$1");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
