package dev.freshet.jobs.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.jobs.Driver;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.RandomTables;
import dev.freshet.planner.engine.DriverChoice;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Table;

/**
 * The histories of some queries over the same tables. The seed makes the tables and picks the
 * settings, and each step is the seed of some commits.
 */
record Histories(long seed, List<Long> steps, List<String> queries) {
  /** One view's way through the steps. */
  private record View(String name, Driver driver, String query) {}

  /** Reads a line that {@link #toString} gave. */
  static Histories parse(String line) {
    String[] parts = line.split(" \\| ", 3);
    return new Histories(
        Long.parseLong(parts[0]),
        Pattern.compile("\\d+")
            .matcher(parts[1])
            .results()
            .map(step -> Long.valueOf(step.group()))
            .toList(),
        List.of(parts[2]));
  }

  @Override
  public String toString() {
    return queries.stream()
        .map(query -> seed + " | " + steps + " | " + query)
        .collect(Collectors.joining("\n"));
  }

  void run(List<Driver> drivers, boolean reads) {
    List<View> views = new ArrayList<>();
    queries.forEach(
        query -> drivers.forEach(driver -> views.add(new View("v" + views.size(), driver, query))));
    try (Lake lake = new Lake()) {
      RandomTables tables = new RandomTables(lake, seed);
      ForeignTable foreign = new ForeignTable(lake, seed);
      configure(lake);
      if (!drivers.contains(Driver.STREAMING)) {
        lake.expectIdleViews();
      }
      if (seed % 4 >= 2) {
        lake.sql("CREATE INDEX t_k ON t (k); CREATE INDEX u_k ON u (k)");
        tables.change(1);
      }
      for (int step = 0; step <= steps.size(); step++) {
        if (step > 0) {
          tables.change(steps.get(step - 1), 3);
          foreign.change(steps.get(step - 1) + seed);
        }
        // Rewrite meets views that are behind in some histories, and current in the others.
        boolean readsNow = reads && step == steps.size();
        if (readsNow && seed % 3 != 0) {
          read(lake);
        }
        for (View view : views) {
          if (step == 0) {
            RefreshMode mode = seed % 7 == 5 ? RefreshMode.FULL : RefreshMode.INCREMENTAL;
            view.driver().create(lake, view.name(), mode, Query.forFreshet(view.query()));
          } else {
            view.driver().catchUp(lake, view.name());
          }
          Oracle.assertCurrentExactly(lake, view.name(), Query.forDuckDb(view.query()));
        }
        if (readsNow && seed % 3 == 0) {
          read(lake);
        }
      }
      views.stream()
          .filter(view -> view.driver() == Driver.STREAMING)
          .forEach(
              view -> assertThat(lake.status(view.name()).getField(6)).as("a rebuild").isNull());
    }
  }

  private void read(Lake lake) {
    List<Table> tables = Stream.of("t", "u", "o").map(lake::load).toList();
    for (String query : queries) {
      String read = Query.randomRead(query, new Random(query.hashCode()));
      Oracle.assertRows(tables, lake.sql(Query.forFreshet(read)), Query.forDuckDb(read));
    }
  }

  private void configure(Lake lake) {
    lake.sql(
        "ALTER DATABASE %s SET checkpoint_frequency = 1000; SET parallelism.default = %d; SET enable_locality_backfill = %b; SET 'freshet.top-up-rows' = '0'; SET 'freshet.internal.tables-seem-large' = 'true'"
            .formatted(lake.database, 1 + seed / 4 % 2, seed % 2 == 0));
    if (seed % 5 == 3) {
      // So little that the stages spill.
      lake.sql(
          "SET 'freshet.in-process-memory' = '1 kb'; SET '"
              + DriverChoice.TASK_MEMORY.key()
              + "' = '1 kb'");
    }
  }

  boolean fails(List<Driver> drivers) {
    try {
      run(drivers, true);
      return false;
    } catch (RuntimeException | AssertionError e) {
      return true;
    }
  }
}
