package dev.freshet.operators.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.StageHarness;
import dev.freshet.operators.expression.Place;
import dev.freshet.operators.row.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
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

  @Test
  void rowsThatWaitPastTheLastStoredOneAreFound() throws Exception {
    List<List<Integer>> even =
        IntStream.range(0, 16_000).mapToObj(i -> List.of(i / 8 * 2, i % 8, 0)).toList();
    List<List<Integer>> odd =
        IntStream.range(0, 100).mapToObj(i -> List.of(40 * i + 1, 0, 0)).toList();
    List<List<Integer>> all = Stream.concat(even.stream(), odd.stream()).toList();
    List<List<Integer>> few = Stream.concat(even.stream().limit(8000), odd.stream()).toList();
    List<List<Integer>> right =
        IntStream.range(0, 4000).mapToObj(key -> List.of(key, 1, 0)).toList();
    checkContents(
        JoinOperator.Kind.INNER,
        List.of(
            List.of(even, List.of()),
            List.of(all, List.of()),
            List.of(few, List.of()),
            List.of(few, right)));
  }

  /**
   * The large input loses and gains a few rows all over its pages in each epoch. The other changes
   * in every fourth, and the last epoch empties both.
   */
  private static List<Long> checkScattered(JoinOperator.Kind kind, int large) throws Exception {
    Random random = new Random(13);
    List<List<List<Integer>>> inputs = List.of(new ArrayList<>(), new ArrayList<>());
    List<List<List<List<Integer>>>> epochs = new ArrayList<>();
    for (int epoch = 1; epoch <= 10; epoch++) {
      for (int input = 0; input < 2; input++) {
        List<List<Integer>> rows = inputs.get(input);
        int some = input == large ? 100 : epoch % 4 == 0 ? 150 : 0;
        Collections.shuffle(rows, random);
        rows.subList(0, Math.min(some, rows.size())).clear();
        for (int i = epoch > 1 ? some : input == large ? 16_000 : 1500; i > 0; i--) {
          // The keys grow, so that some rows lie past the stored ones.
          rows.add(
              List.of(random.nextInt(2000 + 10 * epoch), random.nextInt(6), random.nextInt(3)));
        }
      }
      epochs.add(inputs.stream().map(List::copyOf).toList());
    }
    epochs.add(List.of(List.of(), List.of()));
    return checkContents(kind, epochs);
  }

  private static List<Long> checkContents(
      JoinOperator.Kind kind, List<List<List<List<Integer>>>> epochs) throws Exception {
    return StageHarness.checkContents(
        new JoinOperator.Spec(kind, BY_KEY, BY_KEY, List.of(0), LESS),
        outputOf(kind),
        inputs -> joinKeyByKey(kind, inputs),
        epochs);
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
