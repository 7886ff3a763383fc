package dev.freshet.operators.function;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.batch.VectorBuilder;
import dev.freshet.operators.function.AggregateFunction.Merging;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.ValueCodec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Holds every registered function, on every type that it takes, to the laws of {@link Accumulator}.
 */
class FunctionLawsTest {
  private static final int ROUNDS = 12;
  private static final int GROUPS = 3;

  static Stream<Sample> samples() {
    return Functions.all().stream()
        .filter(function -> function != SubqueryFunctions.SINGLE_VALUE)
        .flatMap(Sample::allOf);
  }

  private static void eachRound(Consumer<Random> check) {
    LongStream.range(0, ROUNDS)
        .forEach(seed -> check.accept(new Random(seed * 0x9E3779B97F4A7C15L)));
  }

  @ParameterizedTest
  @MethodSource("samples")
  void orderWeightsAndMergingDoNotMatter(Sample sample) {
    assertThat(sample.stateOf(List.of()).result() == null)
        .isEqualTo(sample.call().function().isNullWhenEmpty());
    eachRound(
        random -> {
          List<GenericRowData> rows = sample.rows(random);
          List<GenericRowData> passing = sample.rows(random);
          List<GenericRowData> twice = new ArrayList<>(rows);
          twice.addAll(rows);
          Collections.shuffle(twice, random);
          int cut = random.nextInt(rows.size() + 1);

          Accumulator state = sample.stateOf(passing);
          rows.subList(0, cut).forEach(row -> sample.call().add(state, row, 2));
          state.merge(written(sample.stateOf(rows.subList(cut, rows.size()))), 2);
          passing.forEach(row -> sample.call().add(state, row, -1));
          assertThat(state.result()).isEqualTo(sample.stateOf(twice).result());

          Accumulator insertOnly = sample.call().insertOnlyAccumulator(sample.input());
          twice.forEach(row -> sample.call().add(insertOnly, row, 1));
          assertThat(insertOnly.result()).isEqualTo(state.result());
        });
  }

  @ParameterizedTest
  @MethodSource("samples")
  void manyGroupsAtOnceAreEachGroupAlone(Sample sample) {
    Aggregation call = sample.call();
    eachRound(
        random -> {
          List<Accumulator> alone =
              Stream.generate(() -> sample.stateOf(List.of())).limit(GROUPS + 1).toList();
          Accumulators merged = call.accumulators(sample.input());
          for (int part = 0; part < 2; part++) {
            Accumulators partial = call.accumulators(sample.input());
            for (int batch = 0; batch < 2; batch++) {
              List<GenericRowData> rows = sample.rows(random);
              int[] groups = random.ints(rows.size(), 0, GROUPS).toArray();
              long[] weights =
                  call.isTotal() && random.nextBoolean()
                      ? random.longs(rows.size(), -2, 5).toArray()
                      : null;
              partial.add(sample.batch(rows), weights, groups, GROUPS);
              for (int row = 0; row < rows.size(); row++) {
                call.add(alone.get(groups[row]), rows.get(row), weights == null ? 1 : weights[row]);
              }
            }
            Batch shipped = shipped(partial.partial(0, GROUPS), call.partialTypes(sample.input()));
            merged.merge(shipped, 1, Batch.range(0, GROUPS), GROUPS);
          }
          // The last group was never made room for.
          Vector results = merged.result(1, GROUPS + 1);
          for (int group = 1; group <= GROUPS; group++) {
            Object expected = alone.get(group).result();
            assertThat(Storage.valueOf(results, group - 1, call.resultType())).isEqualTo(expected);
            if (call.isTotal()) {
              ByteSink stored = new ByteSink();
              merged.store(group, stored);
              Accumulator restored = sample.stateOf(List.of());
              restored.merge(new ByteSource(stored.toArray()), 1);
              assertThat(restored.result()).isEqualTo(expected);
            }
          }
        });
  }

  @ParameterizedTest
  @MethodSource("samples")
  void aResultStandsForItsRowsIfTheFunctionSaysSo(Sample sample) {
    Merging merging = sample.call().function().merging();
    if (!Set.of(Merging.REPEAT, Merging.REPEAT_WITH_MIN, Merging.REPEAT_WITH_MAX)
        .contains(merging)) {
      return;
    }
    eachRound(
        random -> {
          List<GenericRowData> old = sample.rows(random);
          List<GenericRowData> added = sample.rows(random);
          Accumulator state = sample.stateOf(added);
          Object stored = sample.stateOf(old).result();
          if (stored != null) {
            state.add(
                merging == Merging.REPEAT
                    ? new Object[] {stored}
                    : new Object[] {stored, beside(sample, old)},
                1);
          }
          assertThat(state.result())
              .isEqualTo(
                  sample.stateOf(Stream.concat(old.stream(), added.stream()).toList()).result());
        });
  }

  private static Object beside(Sample sample, List<GenericRowData> rows) {
    LogicalType type = sample.input().getTypeAt(1);
    boolean least = sample.call().function().merging() == Merging.REPEAT_WITH_MIN;
    Accumulator extreme =
        (least ? ExtremeFunctions.MIN : ExtremeFunctions.MAX).accumulator(List.of(type), type);
    rows.stream()
        .map(sample.call()::argumentsOf)
        .filter(Objects::nonNull)
        .forEach(arguments -> extreme.add(new Object[] {arguments[1]}, 1));
    return extreme.result();
  }

  @Test
  void aSecondRowOfAScalarSubqueryFailsEvenIfItIsNull() {
    Sample sample =
        Sample.allOf(SubqueryFunctions.SINGLE_VALUE)
            .filter(any -> any.call().resultType() instanceof IntType)
            .findAny()
            .orElseThrow();
    Accumulators first = sample.call().accumulators(sample.input());
    first.add(sample.batch(List.of(GenericRowData.of(7, true))), null, new int[1], 1);
    Accumulators both = sample.call().accumulators(sample.input());
    both.merge(shipped(first.partial(0, 1), first.partialTypes()), 1, new int[1], 1);
    assertThat(Storage.valueOf(both.result(0, 1), 0, new IntType())).isEqualTo(7);
    both.add(sample.batch(List.of(GenericRowData.of(null, true))), null, new int[1], 1);
    assertThatThrownBy(() -> both.result(0, 1)).hasMessageContaining("more than one row");
  }

  private static ByteSource written(Accumulator state) {
    ByteSink out = new ByteSink();
    state.write(out);
    return new ByteSource(out.toArray());
  }

  /** Takes the columns through their encoding, as a shuffle would, and puts a key before them. */
  private static Batch shipped(List<Vector> columns, List<LogicalType> types) {
    assertThat(columns).hasSameSizeAs(types);
    int size = columns.get(0).size;
    Batch batch = new Batch(size, LongVector.repeat(0, size));
    for (int i = 0; i < types.size(); i++) {
      ValueCodec codec = new ValueCodec(types.get(i), false, false);
      VectorBuilder copy = new VectorBuilder(types.get(i));
      for (int row = 0; row < size; row++) {
        ByteSink out = new ByteSink();
        codec.write(Storage.valueOf(columns.get(i), row, types.get(i)), out);
        copy.add(codec.read(new ByteSource(out.toArray())));
      }
      batch = batch.with(copy.build());
    }
    return batch;
  }
}
