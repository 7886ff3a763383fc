package dev.freshet.operators.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.StageHarness;
import dev.freshet.operators.expression.Place;
import dev.freshet.operators.row.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiPredicate;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class JoinOperatorTest {
  private static final Layout BY_KEY = Layout.of(StageHarness.INPUT, List.of(0), List.of());
  private static final List<Integer> NULLS = Arrays.asList(null, null, null);

  /** The left row's second column is less than the right row's. */
  private static final PairCondition LESS =
      new PairCondition(
          new GeneratedJoinCondition(
              "Less",
              """
      import org.apache.flink.table.data.RowData;
      public class Less extends org.apache.flink.api.common.functions.AbstractRichFunction
          implements org.apache.flink.table.runtime.generated.JoinCondition {
        public Less(Object[] references) {}
        public boolean apply(RowData a, RowData b) {
          return !a.isNullAt(1) && !b.isNullAt(1) && a.getInt(1) < b.getInt(1);
        }
      }""",
              new Object[0]),
          new Place("a < b", BY_KEY.type(), List.of()));

  @ParameterizedTest
  @EnumSource
  void nullSafeKeys(JoinOperator.Kind kind) throws Exception {
    StageHarness.check(
        new JoinOperator.Spec(kind, BY_KEY, BY_KEY, List.of(), null),
        outputOf(kind),
        inputs -> join(kind, inputs, (a, b) -> Objects.equals(a.get(0), b.get(0))));
  }

  @ParameterizedTest
  @EnumSource
  void strictKeysAndACondition(JoinOperator.Kind kind) throws Exception {
    StageHarness.check(
        new JoinOperator.Spec(kind, BY_KEY, BY_KEY, List.of(0), LESS),
        outputOf(kind),
        inputs -> join(kind, inputs, JoinOperatorTest::equalAndLess));
  }

  @Test
  void aHotKey() throws Exception {
    JoinOperator.Kind kind = JoinOperator.Kind.FULL;
    StageHarness.checkHotKey(
        new JoinOperator.Spec(kind, BY_KEY, BY_KEY, List.of(0), LESS),
        outputOf(kind),
        inputs -> join(kind, inputs, JoinOperatorTest::equalAndLess));
  }

  @ParameterizedTest
  @CsvSource({"INNER,0", "INNER,1", "LEFT,0", "RIGHT,1", "SEMI,0", "ANTI,0"})
  void scatteredChangesRewriteLittleState(JoinOperator.Kind kind, int large) throws Exception {
    List<Long> written = checkScattered(kind, large);
    assertThat(written.get(1)).isLessThan(written.get(0) / 5);
  }

  @ParameterizedTest
  @CsvSource({"LEFT,1", "FULL,0", "ANTI,1"})
  void scatteredChangesReachTheRowsThatStandAlone(JoinOperator.Kind kind, int large)
      throws Exception {
    checkScattered(kind, large);
  }

  private static List<Long> checkScattered(JoinOperator.Kind kind, int large) throws Exception {
    return StageHarness.checkScattered(
        new JoinOperator.Spec(kind, BY_KEY, BY_KEY, List.of(0), LESS),
        outputOf(kind),
        inputs -> joinKeyByKey(kind, inputs),
        large);
  }

  private static List<List<?>> joinKeyByKey(
      JoinOperator.Kind kind, List<List<List<Integer>>> inputs) {
    Map<Integer, List<List<List<Integer>>>> byKey = new HashMap<>();
    for (int input = 0; input < 2; input++) {
      for (List<Integer> row : inputs.get(input)) {
        byKey
            .computeIfAbsent(row.get(0), unused -> List.of(new ArrayList<>(), new ArrayList<>()))
            .get(input)
            .add(row);
      }
    }
    return byKey.values().stream()
        .flatMap(rows -> join(kind, rows, JoinOperatorTest::equalAndLess).stream())
        .toList();
  }

  private static boolean equalAndLess(List<Integer> a, List<Integer> b) {
    return a.get(0) != null
        && a.get(0).equals(b.get(0))
        && a.get(1) != null
        && b.get(1) != null
        && a.get(1) < b.get(1);
  }

  private static RowType outputOf(JoinOperator.Kind kind) {
    return kind == JoinOperator.Kind.SEMI || kind == JoinOperator.Kind.ANTI
        ? StageHarness.INPUT
        : StageHarness.inputAnd(new IntType(), new IntType(), new IntType());
  }

  private static List<List<?>> join(
      JoinOperator.Kind kind,
      List<List<List<Integer>>> inputs,
      BiPredicate<List<Integer>, List<Integer>> on) {
    List<List<?>> rows = new ArrayList<>();
    for (List<Integer> left : inputs.get(0)) {
      List<List<Integer>> matches =
          inputs.get(1).stream().filter(right -> on.test(left, right)).toList();
      if (kind == JoinOperator.Kind.SEMI || kind == JoinOperator.Kind.ANTI) {
        if (matches.isEmpty() == (kind == JoinOperator.Kind.ANTI)) {
          rows.add(left);
        }
      } else if (matches.isEmpty()
          && (kind == JoinOperator.Kind.LEFT || kind == JoinOperator.Kind.FULL)) {
        rows.add(StageHarness.concat(left, NULLS.toArray()));
      } else {
        matches.forEach(right -> rows.add(StageHarness.concat(left, right.toArray())));
      }
    }
    if (kind == JoinOperator.Kind.RIGHT || kind == JoinOperator.Kind.FULL) {
      inputs.get(1).stream()
          .filter(right -> inputs.get(0).stream().noneMatch(left -> on.test(left, right)))
          .forEach(right -> rows.add(StageHarness.concat(NULLS, right.toArray())));
    }
    return rows;
  }
}
