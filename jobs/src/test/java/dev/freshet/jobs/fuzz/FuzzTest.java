package dev.freshet.jobs.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.RandomTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compares both kinds of view with DuckDB over random queries and histories. {@code -Dhistories=N
 * -Dseed=FIRST} runs more. A failure is shrunk to one line, which belongs in {@code histories.txt}
 * once it is mended.
 */
@org.junit.jupiter.api.Tag("slow")
class FuzzTest {
  /**
   * The seed makes the tables and picks the settings, and each step is the seed of some commits.
   */
  private record History(long seed, List<Long> steps, String query) {
    static History parse(String line) {
      String[] parts = line.split(" \\| ", 3);
      return new History(
          Long.parseLong(parts[0]),
          Pattern.compile("\\d+")
              .matcher(parts[1])
              .results()
              .map(step -> Long.valueOf(step.group()))
              .toList(),
          parts[2]);
    }

    @Override
    public String toString() {
      return seed + " | " + steps + " | " + query;
    }

    void run() {
      try (Lake lake = new Lake()) {
        RandomTables tables = new RandomTables(lake, seed);
        lake.sql(
            "ALTER DATABASE "
                + lake.database
                + " SET checkpoint_frequency = 1000; SET parallelism.default = "
                + (1 + seed / 4 % 2)
                + "; SET enable_locality_backfill = "
                + (seed % 2 == 0));
        if (seed % 5 == 4) {
          lake.refreshByJobs();
        }
        if (seed % 4 >= 2) {
          lake.sql("CREATE INDEX t_k ON t (k); CREATE INDEX u_k ON u (k)");
          tables.change(1);
        }
        lake.sql("CREATE MATERIALIZED VIEW live AS " + query);
        Kind.INCREMENTAL.create(lake, query);
        for (int step = 0; step <= steps.size(); step++) {
          if (step > 0) {
            tables.change(steps.get(step - 1), 3);
            lake.sql("FLUSH; REFRESH MATERIALIZED VIEW v");
          }
          Oracle.assertCurrent(lake, "live", query);
          Oracle.assertCurrent(lake, "v", query);
        }
        assertThat(lake.status("live").getField(6)).as("a rebuild").isNull();
      }
    }

    boolean fails() {
      try {
        run();
        return false;
      } catch (RuntimeException | AssertionError e) {
        return true;
      }
    }
  }

  static LongStream seeds() {
    return LongStream.range(0, Integer.getInteger("histories", 8))
        .map(i -> Long.getLong("seed", 0) + i);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  @Timeout(600)
  void aRandomHistory(long seed) {
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    Query query = Query.random(random, 1 + random.nextInt(3));
    List<Long> steps = random.longs(2, 0, 1000).boxed().toList();
    try {
      new History(seed, steps, query.sql()).run();
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(shrink(seed, steps, query) + "\n" + e.getMessage(), e);
    }
  }

  private static History shrink(long seed, List<Long> steps, Query query) {
    for (Long step : steps) {
      List<Long> fewer = steps.stream().filter(other -> !other.equals(step)).toList();
      if (new History(seed, fewer, query.sql()).fails()) {
        return shrink(seed, fewer, query);
      }
    }
    return query.smaller().toList().stream()
        .filter(smaller -> new History(seed, steps, smaller.sql()).fails())
        .findFirst()
        .map(smaller -> shrink(seed, steps, smaller))
        .orElse(new History(seed, steps, query.sql()));
  }

  static Stream<String> found() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/histories.txt")).stream();
  }

  @ParameterizedTest
  @MethodSource("found")
  void aHistoryThatOnceFailed(String line) {
    History.parse(line).run();
  }
}
