package dev.freshet.jobs;

import static dev.freshet.connectors.TableWriter.row;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.connectors.TableWriter;
import dev.freshet.planner.statement.SqlText;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * The tables of {@code queries.sql}, and a seeded history of them. Values are few, so that keys
 * collide.
 */
public final class RandomTables {
  private final Random random;
  private final TableWriter t;
  private final TableWriter u;

  public RandomTables(Lake lake, long seed) {
    random = new Random(seed);
    t =
        lake.create("t", "(k INT, v INT, s STRING) WITH ('format-version' = '2')")
            .appendAll(Stream.generate(this::tRow).limit(25).toList());
    u =
        lake.create(
                "u",
                "(k BIGINT, w DECIMAL(10, 2), d DATE) PARTITIONED BY (d) WITH ('format-version' = '3')")
            .appendAll(Stream.generate(this::uRow).limit(10).toList());
  }

  public static List<String> queries() {
    try (InputStream in = RandomTables.class.getResourceAsStream("/queries.sql")) {
      return SqlText.split(new String(in.readAllBytes(), UTF_8)).stream()
          .map(SqlText::text)
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes some commits, each to one of the tables. */
  public void change(int commits) {
    for (int i = 0; i < commits; i++) {
      if (random.nextBoolean()) {
        t.randomCommit(random, this::tRow);
      } else {
        u.randomCommit(random, this::uRow);
      }
    }
  }

  /** The same, whatever was drawn before. */
  public void change(long seed, int commits) {
    random.setSeed(seed * 0x9E3779B97F4A7C15L);
    change(commits);
  }

  public void append() {
    t.appendAll(Stream.generate(this::tRow).limit(5).toList());
    u.appendAll(Stream.generate(this::uRow).limit(3).toList());
  }

  public void deleteAll() {
    t.update(TableWriter.Deletion.POSITION, row -> true, List.of());
    u.update(TableWriter.Deletion.COPY_ON_WRITE, row -> true, List.of());
  }

  private List<Object> tRow() {
    return row(
        orNull(random.nextInt(6)),
        orNull(random.nextInt(8)),
        orNull(List.of("a", "b", "", "é").get(random.nextInt(4))));
  }

  private List<Object> uRow() {
    return row(
        orNull((long) random.nextInt(7)),
        orNull(BigDecimal.valueOf(50L * random.nextInt(10), 2)),
        orNull(LocalDate.of(2024, 1, 1 + random.nextInt(4))));
  }

  private Object orNull(Object value) {
    return random.nextInt(9) == 0 ? null : value;
  }
}
