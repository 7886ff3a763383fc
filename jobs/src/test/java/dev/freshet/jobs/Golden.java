package dev.freshet.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Compares plans with a file. Run with {@code -Dplans.update} to rewrite the file, and review its
 * diff.
 */
public final class Golden {
  private Golden() {}

  public static void assertPlans(Lake lake, String file, List<String> queries) throws IOException {
    StringBuilder plans = new StringBuilder();
    for (String query : queries) {
      plans
          .append("-- ")
          .append(query)
          .append('\n')
          .append(
              lake.text("EXPLAIN CREATE MATERIALIZED VIEW v AS " + query)
                  .replace("lake." + lake.database + ".", ""))
          .append('\n');
    }
    Path golden = Path.of("src/test/resources", file);
    if (System.getProperty("plans.update") != null) {
      Files.writeString(golden, plans);
    }
    assertThat(plans.toString()).isEqualTo(Files.readString(golden));
  }
}
