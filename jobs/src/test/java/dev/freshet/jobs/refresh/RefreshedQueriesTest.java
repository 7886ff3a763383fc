package dev.freshet.jobs.refresh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.RandomTables;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** One query in five also meets appends alone, and empty tables. With {@code -Dthorough} all do. */
class RefreshedQueriesTest {
  private static final boolean THOROUGH = Boolean.getBoolean("thorough");

  /** Each query is refreshed in this process, and every other one by Flink jobs too. */
  static Stream<Arguments> queries() {
    return IntStream.range(0, RandomTables.queries().size())
        .boxed()
        .flatMap(
            number ->
                Stream.of(false, true)
                    .filter(byJobs -> !byJobs || THOROUGH || number % 2 == 1)
                    .map(byJobs -> Arguments.of(number, byJobs)));
  }

  @ParameterizedTest
  @MethodSource("queries")
  void everyIncrementalRefreshMatchesDuckDb(int number, boolean byJobs) {
    String query = RandomTables.queries().get(number);
    try (Lake lake = new Lake()) {
      RandomTables tables = new RandomTables(lake, number);
      if (byJobs) {
        lake.refreshByJobs();
      }
      Kind.INCREMENTAL.create(lake, query);
      Runnable mixed = () -> tables.change(6);
      for (Runnable change :
          number % 5 == 0 || THOROUGH
              ? List.of(tables::append, mixed, tables::deleteAll)
              : List.of(mixed)) {
        change.run();
        assertThat(lake.text("REFRESH MATERIALIZED VIEW v"))
            .as(query)
            .isIn("INCREMENTAL", "SKIPPED");
      }
      Oracle.assertCurrent(lake, "v", query);
      Oracle.assertEverySnapshot(lake, "v", query);
    }
  }
}
