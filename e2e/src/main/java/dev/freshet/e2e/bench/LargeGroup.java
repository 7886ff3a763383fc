package dev.freshet.e2e.bench;

import static java.util.Objects.requireNonNull;

import dev.freshet.jobs.refresh.RefreshHistory;
import dev.freshet.jobs.session.Session;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/** One new row for a continuous view with one group, at two sizes of that group. */
final class LargeGroup {
  private static final String QUERY =
      "SELECT g, MEDIAN(x) AS middle, ARG_MAX(id, x) AS best FROM t GROUP BY g";
  private static final int STEPS = 9;

  private LargeGroup() {}

  static void measure(Rig rig, DuckDb duckdb) throws IOException {
    for (long rows : List.of(1000L, 1_000_000L)) {
      String database = "group" + rows;
      TableEnvironment session = rig.session(database);
      session.executeSql("CREATE TABLE t (g INT, id BIGINT, x DOUBLE)");
      SplittableRandom random = new SplittableRandom(rows);
      LongFunction<RowData> row = id -> GenericRowData.of(1, id, random.nextDouble());
      Rig.append(rig.table(database, "t"), LongStream.range(0, rows).mapToObj(row));
      session.executeSql("CREATE MATERIALIZED VIEW v AS " + QUERY);
      List<Double> millis = new ArrayList<>();
      for (int step = 0; step < STEPS; step++) {
        Rig.append(rig.table(database, "t"), Stream.of(row.apply(rows + step)));
        session.executeSql("FLUSH");
        millis.add(
            requireNonNull(
                    RefreshHistory.of(Session.of(session).view(List.of("v"))).get(0).durationMs())
                .doubleValue());
      }
      duckdb.attach("t", rig.table(database, "t"));
      duckdb.requireEqual(rig.table(database, "v"), QUERY);
      session.executeSql("DROP MATERIALIZED VIEW v");
      System.out.printf(
          Locale.ROOT,
          "MEDIAN and ARG_MAX, one row more in a group of %,d: %.0f ms%n",
          rows,
          UpkeepBench.median(millis));
    }
  }
}
