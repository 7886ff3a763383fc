package dev.freshet.operators.window;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.StageHarness;
import dev.freshet.operators.function.Aggregation;
import dev.freshet.operators.function.ExtremeFunctions;
import dev.freshet.operators.function.SumFunctions;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.SortField;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WindowOperatorTest {
  private static final Layout LAYOUT =
      Layout.of(StageHarness.INPUT, List.of(0), List.of(SortField.ascending(1)));
  private static final Comparator<List<Integer>> IN_ORDER =
      Comparator.<List<Integer>>comparingInt(row -> number(row.get(1)))
          .thenComparingInt(row -> number(row.get(2)));
  private static final RowType OUTPUT =
      StageHarness.inputAnd(new BigIntType(), new IntType(), new IntType(), new IntType());
  private static final List<WindowCall> CALLS =
      List.of(
          WindowCall.Placing.ROW_NUMBER,
          new WindowCall.Shift(2, -1, 1, false),
          new WindowCall.Framed(new Aggregation(SumFunctions.SUM, List.of(2), -1, new IntType())),
          new WindowCall.Framed(
              new Aggregation(ExtremeFunctions.MAX, List.of(2), -1, new IntType())));

  @ParameterizedTest
  @CsvSource({
    "true,,0",
    "true,-2,1",
    "true,1,3",
    "true,-3,-2",
    "false,,0",
    "false,-1,2",
    "false,0,",
    "false,,"
  })
  void framesMatchTheirDefinition(boolean inRows, BigDecimal lower, BigDecimal upper)
      throws Exception {
    Frame frame = new Frame(inRows, lower, upper);
    StageHarness.check(
        new WindowOperator.Spec(LAYOUT, frame, CALLS),
        OUTPUT,
        inputs -> window(frame, inputs.get(0)));
  }

  @Test
  void aHotKey() throws Exception {
    Frame frame = new Frame(true, BigDecimal.valueOf(-2), BigDecimal.ONE);
    StageHarness.checkHotKey(
        new WindowOperator.Spec(LAYOUT, frame, CALLS),
        OUTPUT,
        inputs -> window(frame, inputs.get(0)));
  }

  @ParameterizedTest
  @CsvSource({"true,,0", "true,-70,5", "true,,-70", "false,,0", "false,-50,20"})
  void aChangeNearTheEndDoesNotReadThePartition(boolean inRows, BigDecimal lower, BigDecimal upper)
      throws Exception {
    Frame frame = new Frame(inRows, lower, upper);
    List<Long> reads =
        StageHarness.checkLongKey(
            new WindowOperator.Spec(LAYOUT, frame, CALLS),
            OUTPUT,
            inputs -> window(frame, inputs.get(0)));
    assertThat(reads.subList(1, 5)).allMatch(few -> 4 * few < reads.get(5));
  }

  @Test
  void ranksAndFarNeighboursAreRightNearTheEnd() throws Exception {
    List<WindowCall> calls =
        List.of(
            WindowCall.Placing.RANK,
            WindowCall.Placing.DENSE_RANK,
            new WindowCall.Shift(2, -60, -1, true),
            new WindowCall.Shift(2, 60, -1, true),
            new WindowCall.Edge(1, false));
    StageHarness.checkLongKey(
        new WindowOperator.Spec(LAYOUT, new Frame(false, null, BigDecimal.ZERO), calls),
        StageHarness.inputAnd(
            new BigIntType(), new BigIntType(), new IntType(), new IntType(), new IntType()),
        inputs -> {
          List<List<Integer>> rows = new ArrayList<>(inputs.get(0));
          rows.sort(IN_ORDER);
          List<Integer> order = rows.stream().map(row -> row.get(1)).toList();
          List<Integer> distinct = order.stream().distinct().toList();
          return IntStream.range(0, rows.size())
              .mapToObj(
                  i ->
                      StageHarness.concat(
                          rows.get(i),
                          order.indexOf(order.get(i)) + 1L,
                          distinct.indexOf(order.get(i)) + 1L,
                          sixtiethValue(rows, i, -1),
                          sixtiethValue(rows, i, 1),
                          order.get(0)))
              .toList();
        });
  }

  private static Integer sixtiethValue(List<List<Integer>> rows, int from, int direction) {
    return Stream.iterate(from + direction, i -> i >= 0 && i < rows.size(), i -> i + direction)
        .map(i -> rows.get(i).get(2))
        .filter(Objects::nonNull)
        .skip(59)
        .findFirst()
        .orElse(null);
  }

  private static List<List<?>> window(Frame frame, List<List<Integer>> input) {
    List<List<?>> result = new ArrayList<>();
    for (List<List<Integer>> rows : StageHarness.byKey(input)) {
      rows.sort(IN_ORDER);
      int[] places =
          IntStream.range(0, rows.size())
              .map(i -> frame.inRows() ? i : number(rows.get(i).get(1)))
              .toArray();
      for (int i = 0; i < rows.size(); i++) {
        int low = frame.lower() == null ? Integer.MIN_VALUE : places[i] + frame.lower().intValue();
        int high = frame.upper() == null ? Integer.MAX_VALUE : places[i] + frame.upper().intValue();
        IntSummaryStatistics values = new IntSummaryStatistics();
        for (int j = 0; j < places.length; j++) {
          if (places[j] >= low && places[j] <= high && rows.get(j).get(2) != null) {
            values.accept(rows.get(j).get(2));
          }
        }
        boolean none = values.getCount() == 0;
        result.add(
            StageHarness.concat(
                rows.get(i),
                i + 1L,
                i == 0 ? rows.get(i).get(1) : rows.get(i - 1).get(2),
                none ? null : (Object) (int) values.getSum(),
                none ? null : (Object) values.getMax()));
      }
    }
    return result;
  }

  /** Null comes first, and out of every value's reach. */
  private static int number(Integer value) {
    return value == null ? -1000 : value;
  }
}
