package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;

import dev.freshet.connectors.TableWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Subqueries and comparisons over null keys, null values and keys without a match. Where DuckDB
 * does not take a query, its line has the definition after a bar.
 */
@Tag("slow")
class SubqueriesTest {
  static Stream<String> lines() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/subqueries.txt")).stream();
  }

  @ParameterizedTest
  @MethodSource("lines")
  void bothKindsOfViewMatchDuckDb(String line) {
    String[] texts = line.split(" \\| ", 2);
    String expected = texts[texts.length - 1];
    try (Lake lake = new Lake()) {
      TableWriter t =
          lake.create("t", "(k INT, v INT)")
              .append(
                  row(1, 1),
                  row(1, 2),
                  row(2, 0),
                  row(3, 1),
                  row(4, 0),
                  row(null, 1),
                  row(null, 0),
                  row(5, null));
      TableWriter u =
          lake.create("u", "(k INT, w INT)")
              .append(row(1, 1), row(1, 5), row(2, null), row(null, 2), row(7, 0));
      lake.sql("CREATE MATERIALIZED VIEW live AS " + texts[0]);
      Kind.INCREMENTAL.create(lake, texts[0]);
      t.update(TableWriter.Deletion.POSITION, row(3, 1)::equals, List.of(row(7, 0)));
      u.update(TableWriter.Deletion.POSITION, row(2, null)::equals, List.of(row(4, 10)));
      lake.sql("FLUSH; REFRESH MATERIALIZED VIEW v");
      for (String view : List.of("live", "v")) {
        Oracle.assertCurrent(lake, view, expected);
        Oracle.assertEverySnapshot(lake, view, expected);
      }
    }
  }
}
