package dev.freshet.jobs.refresh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.jobs.Kind;
import dev.freshet.jobs.Lake;
import dev.freshet.jobs.Oracle;
import dev.freshet.jobs.RandomTables;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** One query in five also meets appends alone, and empty tables. With {@code -Dthorough} all do. */
class RefreshedQueriesTest {
  static IntStream queries() {
    return IntStream.range(0, RandomTables.queries().size());
  }

  @ParameterizedTest
  @MethodSource("queries")
  void everyIncrementalRefreshMatchesDuckDb(int number) {
    String query = RandomTables.queries().get(number);
    try (Lake lake = new Lake()) {
      RandomTables tables = new RandomTables(lake, number);
      Kind.INCREMENTAL.create(lake, query);
      Runnable mixed = () -> tables.change(6);
      for (Runnable change :
          number % 5 == 0 || Boolean.getBoolean("thorough")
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
