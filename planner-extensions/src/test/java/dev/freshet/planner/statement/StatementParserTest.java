package dev.freshet.planner.statement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatementParserTest {
  private static List<String> split(String script) {
    return SqlText.split(script).stream().map(SqlText::text).toList();
  }

  private static Statement parse(String text) {
    return StatementParser.parse(SqlText.split(text).get(0)).orElseThrow();
  }

  @Test
  void semicolonsInQuotesCommentsAndStatementSetsEndNothing() {
    assertThat(
            split(
                "\uFEFF-- a;\r\nSELECT ';''', `;`;; /* ; */ FLUSH // it's;\n; EXECUTE STATEMENT SET BEGIN INSERT a; INSERT b; END; -- end"))
        .containsExactly(
            "SELECT ';''', `;`", "FLUSH", "EXECUTE STATEMENT SET BEGIN INSERT a; INSERT b; END");
  }

  @Test
  void nothingEndsInsideDollarsOrAfterABackslash() {
    assertThat(split("SELECT $$';$$,\u00a0E'\\';';\u00a0FLUSH"))
        .containsExactly("SELECT $$';$$,\u00a0E'\\';'", "FLUSH");
  }

  @Test
  void aHintAtTheEndStays() {
    assertThat(split("SELECT * FROM t /*+ OPTIONS('a' = ';') */ /* gone */;"))
        .containsExactly("SELECT * FROM t /*+ OPTIONS('a' = ';') */");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SET a.b-c=file:///x",
        "SET a.b-c TO 'file:///x'",
        "set a.b-c = file:///x -- why",
        "SET 'a.b-c' = 'file:///x';",
        "SET \"a.b-c\"=\"file:///x\""
      })
  void setTakesAnyQuoting(String text) {
    assertThat(parse(text)).isEqualTo(new Statement.SetSetting("a.b-c", "file:///x"));
  }

  @Test
  void anErrorHasItsPlaceInTheScript() {
    SqlText second = SqlText.split("FLUSH;\r\n\r\n  DROP MATERIALIZED VIEW v w").get(1);
    assertThatThrownBy(() -> StatementParser.parse(second))
        .hasMessage(
            "Syntax error at line 3, column 28: expected the end of the statement, found w.");
  }

  @Test
  void anyDamageGivesAStatementOrACleanError() {
    String whole =
        "CREATE OR REPLACE MATERIALIZED VIEW `a`.b (x, y) COMMENT 'c' PARTITION BY (bucket(4, x), y) REFRESH DEFERRED MANUAL PROPERTIES (\"k\" = 'v') AS SELECT 1;"
            + "REFRESH MATERIALIZED VIEW v PARTITION START ('a') END ('b') FORCE WITH SYNC MODE; SET a = /*+ b */ c";
    Random random = new Random(0);
    int refused = 0;
    for (int i = 0; i < 5000; i++) {
      int from = random.nextInt(whole.length());
      String damaged =
          whole.substring(0, from)
              + "('`\";/*=".charAt(random.nextInt(8))
              + whole.substring(Math.min(whole.length(), from + random.nextInt(30)));
      try {
        SqlText.split(damaged).forEach(StatementParser::parse);
      } catch (StatementException e) {
        assertThat(e).hasMessageContaining(" at line 1, column ");
        refused++;
      }
    }
    assertThat(refused).isBetween(1000, 4999);
  }
}
