package dev.freshet.jobs.fuzz;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A random query over {@link RandomTables} and {@link ForeignTable}. Each node gives the columns
 * {@code a}, {@code b} and {@code s}, so any node can stand for any other. The root may give
 * others.
 */
record Query(String template, List<Query> inputs) {
  private static final List<String> LEAVES =
      List.of(
          "SELECT CAST(k AS BIGINT) AS a, CAST(v AS BIGINT) AS b, s FROM t",
          "SELECT CAST(v AS BIGINT) AS a, CAST(k AS BIGINT) AS b, s FROM t",
          "SELECT k AS a, CAST(w * 2 AS BIGINT) AS b, CAST(d AS VARCHAR(10)) AS s FROM u");

  /** In these {@code @} is one {@link Column}, and each {@code ?} one of its values. */
  private static final List<String> TYPED_LEAVES =
      List.of(
          "SELECT CAST(n AS BIGINT) AS a, big AS b, word AS s FROM o WHERE {@ = ?|@ < ?|@ >= ?|@ <> ?|@ IN (?, ?)|@ NOT IN (?, ?)|@ BETWEEN ? AND ?|@ IS NULL|NOT (@ > ? AND n < 4)}",
          "SELECT COUNT(*) AS a, SUM(big) AS b, MIN(word) AS s FROM o GROUP BY @",
          "SELECT CAST(n AS BIGINT) AS a, COUNT(DISTINCT @) AS b, MAX(word) AS s FROM o GROUP BY n",
          "SELECT CAST(p.n AS BIGINT) AS a, q.big AS b, p.word AS s FROM o AS p {INNER|LEFT} JOIN o AS q ON p.@ = q.@ AND q.n = 1",
          "SELECT CAST(n AS BIGINT) AS a, RANK() OVER (PARTITION BY flag ORDER BY @ {ASC|DESC} NULLS LAST) AS b, word AS s FROM o",
          "SELECT CAST(n AS BIGINT) AS a, e AS b, word AS s FROM o, UNNEST(list) AS l (e)",
          "SELECT o.home.zip AS a, big AS b, o.home.city AS s FROM o{ | WHERE o.home.zip IS NULL| WHERE o.home.city = 'a'}");

  /**
   * Braces hold choices, and {@code #1} and {@code #2} are the inputs. Each order decides every
   * tie. Where DuckDB needs other words, {@code «ours~theirs»} has both.
   */
  private static final List<String> OPERATORS =
      List.of(
          "SELECT a, b, s FROM #1 WHERE {a > 1|b <= 4|s <> 'a'|a = b|a IS NULL OR b IN (1, 2, 5)|NOT (s = 'b' AND a < 3)}",
          "SELECT {b|a + 1|COALESCE(a, b)|MOD(a, 3)} AS a, {a|b * 2|CASE WHEN s = 'a' THEN a END} AS b, s FROM #1",
          "SELECT a, {SUM(b)|COUNT(*)|COUNT(b)|MIN(b)|MAX(b)|COUNT(DISTINCT b)|SUM(b) FILTER (WHERE s = 'a')} AS b, {MIN(s)|MAX(s)|CAST(COUNT(*) AS VARCHAR(10))} AS s FROM #1 GROUP BY a{ | HAVING COUNT(*) > 1}",
          "SELECT a, {SUM(b)|COUNT(*)} AS b, s FROM #1 GROUP BY {a, s|GROUPING SETS ((a), (s))}",
          "SELECT COUNT(*) AS a, {SUM(b)|MIN(b)} AS b, MAX(s) AS s FROM #1",
          "SELECT a, {«ARG_MIN(b, s)~MIN_BY(b, (s, b)) FILTER (s IS NOT NULL)»|CAST(BOOL_OR(b > 3) AS BIGINT)} AS b, «ARG_MAX(s, b)~MIN_BY(s, (-b, s)) FILTER (b IS NOT NULL)» AS s FROM #1 GROUP BY a",
          "SELECT a, {BIT_AND(b)|BIT_XOR(b)|(MEDIAN(b) * 2)::int8|QUANTILE_DISC(b, 0.3)|«ANY_VALUE(b)~MIN(b)»} AS b, STRING_AGG({s, '' ORDER BY b DESC NULLS LAST, s|DISTINCT s, '-' ORDER BY s}) AS s FROM #1 GROUP BY {1|ALL}",
          "SELECT DISTINCT ON (a) * FROM #1 ORDER BY a, b {ASC|DESC} NULLS LAST, s NULLS FIRST",
          "SELECT a, {BIT_OR(b)|SUM(b) FILTER (WHERE s != 'a')|QUANTILE_DISC(b, 0.5)} OVER (PARTITION BY a ORDER BY s NULLS LAST) AS b, s FROM #1",
          "SELECT DISTINCT a, b, s FROM #1",
          "SELECT {x.a|y.a}, {x.b|y.b}, {x.s|y.s} FROM #1 {INNER|INNER|LEFT|RIGHT|FULL} JOIN #2 ON {x.a = y.a|x.a = y.b|x.a = y.a AND x.b < y.b|x.a = y.a AND x.s = y.s|x.a = y.a AND x.a = y.b|x.a = y.a AND x.b = y.a|x.a IS NOT DISTINCT FROM y.a}",
          "SELECT x.a, y.b, x.s FROM #1 {INNER|LEFT} JOIN #2 ON x.a > y.b + 3",
          "SELECT a, b, s FROM #1 WHERE {a|b} {IN|NOT IN} (SELECT a FROM #2{ | WHERE a IS NOT NULL})",
          "SELECT a, b, s FROM #1 WHERE {EXISTS|NOT EXISTS} (SELECT 1 FROM #2 WHERE y.a = x.a{ | AND y.b <> x.b| AND y.b = x.a| AND y.a = x.b})",
          "SELECT a, b, s FROM #1 WHERE b >= (SELECT {MIN|MAX}(y.b) FROM #2{ | WHERE y.a = x.a})",
          "SELECT a, (SELECT {COUNT(*)|COUNT(y.b) + 1|COALESCE(SUM(y.b), 0)|MAX(y.b)} FROM #2 WHERE {y.a = x.a|y.a < x.a|y.a IS NOT DISTINCT FROM x.a|y.a = x.a OR x.b IS NULL}{ | HAVING COUNT(*) < 3}) AS b, s FROM #1",
          "SELECT a, CAST(({b IN|b > ALL|b <> ANY|EXISTS} (SELECT y.b FROM #2{ | WHERE y.a = x.a| WHERE y.a = x.a ORDER BY y.b NULLS LAST LIMIT 2})) AS BIGINT) AS b, s FROM #1",
          "SELECT a, b, s FROM #1 {UNION ALL|UNION|INTERSECT|EXCEPT|INTERSECT ALL|EXCEPT ALL} SELECT a, b, s FROM #2",
          "SELECT a, b, s FROM #1 ORDER BY b {ASC|DESC} NULLS {FIRST|LAST}, a NULLS FIRST, s NULLS LAST LIMIT {1|4|9}{ | OFFSET 2}",
          "SELECT a, b, s FROM (SELECT a, b, s, {ROW_NUMBER|RANK|DENSE_RANK}() OVER (PARTITION BY a ORDER BY b DESC NULLS LAST, s NULLS FIRST) AS r FROM #1) AS z WHERE r <= {1|2}",
          "SELECT a, {SUM(b)|COUNT(b)|MAX(b)|RANK()} OVER (PARTITION BY {a|s} ORDER BY b NULLS FIRST) AS b, s FROM #1",
          "SELECT a, {LAG|LEAD}(b) OVER (PARTITION BY a ORDER BY b NULLS LAST, s NULLS LAST) AS b, s FROM #1");

  /**
   * Roots that give the other types. Decimals and floats must match to the last digit. The floats
   * that are summed are whole eighths, since DuckDB's sum of others depends on their order. DuckDB
   * averages decimals as floats, so it is given the definition. It multiplies short decimals in 18
   * digits, so it is given a longer one.
   */
  private static final List<String> ROOTS =
      List.of(
          "SELECT a, CAST(b AS DOUBLE) / 7 AS x, CAST(b AS DECIMAL(«16~20», 2)) * {1.0625|123456789012.345} AS y FROM #1",
          "SELECT a, {SUM|AVG}(CAST(b AS DOUBLE) / 8) AS x, {MIN|MAX}(CAST(b AS DOUBLE) / 3) AS y FROM #1 GROUP BY a",
          "SELECT s, SUM(CAST(b AS DECIMAL(19, 0)) * {0.07|9876543210987654.32}) AS x, MAX(CAST(b AS DECIMAL(19, 0)) * 9876543210987654.32) AS y FROM #1 GROUP BY s",
          "SELECT s, «AVG(CAST(b AS DECIMAL(16, 2)))~CAST(SIGN(SUM(b)) * ((2000000 * ABS(SUM(b)) + COUNT(b)) // (2 * COUNT(b))) AS DECIMAL(30, 0)) * 0.000001» AS x FROM #1 GROUP BY s",
          "SELECT a, o.@ AS x FROM #1 {INNER|LEFT|FULL} JOIN o ON a = n",
          "SELECT a, MIN(@) AS x, MAX(@) AS y FROM #1 JOIN o ON a = n GROUP BY a",
          "SELECT @ AS x, COUNT(*) AS y FROM #1 JOIN o ON a = n GROUP BY @",
          "SELECT @ AS x FROM #1 JOIN o ON a = n ORDER BY @ {ASC|DESC} NULLS LAST LIMIT 5");

  /** Queries on top of a view's, which rewrite may answer from the view. */
  private static final List<String> READS =
      List.of(
          "#1",
          "SELECT {a|s}, COUNT(*), {SUM|MIN|MAX}(b) FROM (#1) AS r {|WHERE a > 1|WHERE s IS NULL} GROUP BY a, s",
          "SELECT {COUNT(*)|SUM(b)|MAX(s)|COUNT(DISTINCT a)} FROM (#1) AS r {|WHERE a > 100|WHERE b < 3}",
          "SELECT {|DISTINCT} b, s FROM (#1) AS r WHERE {a = 1|a IN (2, 3)|a < b}");

  private static final Pattern DIALECTS = Pattern.compile("«(.*?)~(.*?)»");
  private static final Pattern VALUE = Pattern.compile("\\?");
  private static final Pattern CHOICE = Pattern.compile("\\{(.*?)}");

  static Query random(Random random) {
    Query query = random(random, 1 + random.nextInt(3));
    return random.nextInt(3) == 0 ? new Query(choose(ROOTS, random), List.of(query)) : query;
  }

  /** A query that contains the given one. Only those with the usual columns get another root. */
  static String randomRead(String sql, Random random) {
    boolean hasUsualColumns = !sql.substring(0, sql.indexOf(" FROM ")).contains(" AS x");
    return hasUsualColumns ? choose(READS, random).replace("#1", sql) : sql;
  }

  static String forFreshet(String sql) {
    return DIALECTS.matcher(sql).replaceAll("$1");
  }

  static String forDuckDb(String sql) {
    return DIALECTS.matcher(sql).replaceAll("$2");
  }

  private static String choose(List<String> templates, Random random) {
    String chosen =
        CHOICE
            .matcher(templates.get(random.nextInt(templates.size())))
            .replaceAll(
                choice -> {
                  String[] options = choice.group(1).split("\\|", -1);
                  return options[random.nextInt(options.length)];
                });
    Column column = Column.any(random);
    return VALUE
        .matcher(chosen.replace("@", column.toString()))
        .replaceAll(mark -> column.anyLiteral(random));
  }

  private static Query random(Random random, int depth) {
    if (depth == 0) {
      return new Query(choose(random.nextInt(3) == 0 ? TYPED_LEAVES : LEAVES, random), List.of());
    }
    String template = choose(OPERATORS, random);
    return new Query(
        template,
        template.contains("#2")
            ? List.of(random(random, depth - 1), random(random, random.nextInt(depth)))
            : List.of(random(random, depth - 1)));
  }

  String sql() {
    String sql =
        inputs.size() > 1 ? template.replace("#2", "(" + inputs.get(1).sql() + ") AS y") : template;
    return inputs.isEmpty() ? sql : sql.replace("#1", "(" + inputs.get(0).sql() + ") AS x");
  }

  /** The queries that have one operator less. */
  Stream<Query> smaller() {
    return Stream.concat(
        inputs.stream(),
        IntStream.range(0, inputs.size())
            .boxed()
            .flatMap(
                i ->
                    inputs
                        .get(i)
                        .smaller()
                        .map(
                            input -> {
                              List<Query> changed = new ArrayList<>(inputs);
                              changed.set(i, input);
                              return new Query(template, changed);
                            })));
  }
}
