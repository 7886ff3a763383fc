package dev.freshet.jobs.continuous;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Lake;
import dev.freshet.jobs.RandomTables;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

class PlanTest {
  private static final Path GOLDEN = Path.of("src/test/resources/plans.txt");

  /** Run with {@code -Dplans.update} to rewrite the golden file, and review its diff. */
  @Test
  void plansAreAsInTheGoldenFile() throws IOException {
    StringBuilder plans = new StringBuilder();
    try (Lake lake = new Lake()) {
      new RandomTables(lake, 0).change(0);
      for (String query : RandomTables.queries()) {
        String plan;
        try {
          plan = lake.text("EXPLAIN CREATE MATERIALIZED VIEW v AS " + query);
        } catch (StatementException e) {
          plan = e.getMessage() + "\n";
        }
        plans
            .append("-- ")
            .append(query)
            .append('\n')
            .append(plan.replace("lake." + lake.database + ".", ""))
            .append('\n');
      }
      assertThat(lake.sql("SHOW TABLES")).containsExactly(Row.of("t"), Row.of("u"));
    }
    if (System.getProperty("plans.update") != null) {
      Files.writeString(GOLDEN, plans);
    }
    assertThat(plans.toString())
        .doesNotContain("Cannot create")
        .isEqualTo(Files.readString(GOLDEN));
  }

  @Test
  void aProviderStandsWhereTheKeyChangesAndNowhereElse() {
    String explain =
        "EXPLAIN CREATE MATERIALIZED VIEW v AS SELECT %s, COUNT(*) FROM t %s JOIN u ON t.k = u.w GROUP BY %1$s";
    try (Lake lake = new Lake()) {
      lake.sql("CREATE TABLE t (k INT, v INT); CREATE TABLE u (w INT)");
      assertThat(providers(lake.text(explain.formatted("t.k", "")))).containsExactly("k", "w");
      assertThat(providers(lake.text(explain.formatted("u.w", "")))).containsExactly("k", "w");
      assertThat(providers(lake.text(explain.formatted("t.v", "")))).containsExactly("v", "k", "w");
      // The padded side of an outer join is not in key order.
      assertThat(providers(lake.text(explain.formatted("u.w", "LEFT"))))
          .containsExactly("w", "k", "w");
      lake.sql("SET enable_locality_backfill=false");
      assertThat(providers(lake.text(explain.formatted("t.v", "")))).isEmpty();
    }
  }

  private static List<String> providers(String plan) {
    return Pattern.compile("LocalityProvider\\(keys=\\[(.*?)]")
        .matcher(plan)
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
