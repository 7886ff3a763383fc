package dev.freshet.operators.topn;

import dev.freshet.operators.StageHarness;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.SortField;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.BigIntType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopNOperatorTest {
  private static final Layout LAYOUT =
      Layout.of(StageHarness.INPUT, List.of(0), List.of(new SortField(1, true, true)));
  private static final Comparator<List<Integer>> ORDER =
      Comparator.comparing(
          row -> row.get(1), Comparator.nullsLast(Comparator.<Integer>reverseOrder()));

  @ParameterizedTest
  @CsvSource({
    "ROW_NUMBER,1,3,false",
    "ROW_NUMBER,2,5,true",
    "RANK,1,4,true",
    "RANK,2,6,false",
    "DENSE_RANK,2,3,true"
  })
  void keepsTheRanksInRange(TopNOperator.Ranking ranking, long first, long last, boolean emitsRank)
      throws Exception {
    TopNOperator.Spec spec = new TopNOperator.Spec(LAYOUT, ranking, first, last, emitsRank);
    StageHarness.check(
        spec,
        emitsRank ? StageHarness.inputAnd(new BigIntType()) : StageHarness.INPUT,
        inputs -> top(spec, inputs.get(0)));
  }

  @Test
  void aHotKey() throws Exception {
    TopNOperator.Spec spec =
        new TopNOperator.Spec(LAYOUT, TopNOperator.Ranking.ROW_NUMBER, 1, 4500, false);
    StageHarness.checkHotKey(spec, StageHarness.INPUT, inputs -> top(spec, inputs.get(0)));
  }

  private static List<List<?>> top(TopNOperator.Spec spec, List<List<Integer>> input) {
    List<List<?>> result = new ArrayList<>();
    for (List<List<Integer>> rows : StageHarness.byKey(input)) {
      rows.sort(
          ORDER.thenComparing(
              row -> row.get(2), Comparator.nullsFirst(Comparator.<Integer>naturalOrder())));
      for (int i = 0; i < rows.size(); i++) {
        List<Integer> row = rows.get(i);
        Stream<List<Integer>> ahead = rows.stream().filter(other -> ORDER.compare(other, row) < 0);
        long rank =
            1
                + switch (spec.ranking()) {
                  case ROW_NUMBER -> i;
                  case RANK -> ahead.count();
                  case DENSE_RANK -> ahead.map(other -> other.get(1)).distinct().count();
                };
        if (rank >= spec.first() && rank <= spec.last()) {
          result.add(spec.emitsRank() ? StageHarness.concat(row, rank) : row);
        }
      }
    }
    return result;
  }
}
