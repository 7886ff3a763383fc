package dev.freshet.operators.row;

import static org.assertj.core.api.Assertions.assertThat;

import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.Vector;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarCharType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ValueCodecTest {
  /** For each type, values in ascending order. */
  static Stream<Arguments> ascendingValues() {
    return Stream.of(
        Arguments.of(
            new BigIntType(),
            List.of(
                Long.MIN_VALUE,
                -65537L,
                -257L,
                -256L,
                -1L,
                0L,
                127L,
                128L,
                255L,
                256L,
                1L << 56,
                Long.MAX_VALUE)),
        Arguments.of(new TinyIntType(), List.of(Byte.MIN_VALUE, (byte) 0, Byte.MAX_VALUE)),
        Arguments.of(new BooleanType(), List.of(false, true)),
        Arguments.of(
            new DoubleType(),
            List.of(
                Double.NEGATIVE_INFINITY,
                -1.5,
                -Double.MIN_VALUE,
                0.0,
                1e-300,
                2.0,
                Double.POSITIVE_INFINITY,
                Double.NaN)),
        Arguments.of(new FloatType(), List.of(Float.NEGATIVE_INFINITY, -1.5f, 0f, 2f, Float.NaN)),
        Arguments.of(
            new DecimalType(38, 2),
            Stream.of(
                    "-9e35",
                    "-184467440737095516.16",
                    "-92233720368547758.09",
                    "-92233720368547758.08",
                    "-0.01",
                    "0",
                    "92233720368547758.07",
                    "92233720368547758.08",
                    "184467440737095516.16",
                    "9e35")
                .map(text -> DecimalData.fromBigDecimal(new BigDecimal(text), 38, 2))
                .toList()),
        Arguments.of(
            VarCharType.STRING_TYPE,
            Stream.of("", "\0", "\0\0", "\1", "\2", "a", "a\0b", "ab", "é", "😀")
                .map(StringData::fromString)
                .toList()),
        Arguments.of(
            VarCharType.STRING_TYPE,
            // A byte that is escaped, at each place of two words.
            IntStream.range(0, 18)
                .boxed()
                .flatMap(
                    place ->
                        Stream.of("\0\2", "\1\1", "\2\0", "\3é")
                            .map(odd -> "a".repeat(place) + odd + "é".repeat(9 - place / 2)))
                .sorted()
                .map(StringData::fromString)
                .toList()),
        Arguments.of(
            new TimestampType(6),
            List.of(
                TimestampData.fromEpochMillis(-1, 999_000),
                TimestampData.fromEpochMillis(0),
                TimestampData.fromEpochMillis(0, 1000))),
        Arguments.of(
            new ArrayType(new IntType()),
            Stream.of(
                    new Integer[] {},
                    new Integer[] {null},
                    new Integer[] {1},
                    new Integer[] {1, 0},
                    new Integer[] {2})
                .map(GenericArrayData::new)
                .toList()),
        Arguments.of(
            RowType.of(new IntType(), VarCharType.STRING_TYPE),
            List.of(
                GenericRowData.of(null, StringData.fromString("z")),
                GenericRowData.of(1, null),
                GenericRowData.of(1, StringData.fromString("")))));
  }

  @ParameterizedTest
  @MethodSource("ascendingValues")
  void byteOrderIsSqlOrderAndValuesComeBack(LogicalType type, List<Object> ascending) {
    for (int variant = 0; variant < 4; variant++) {
      boolean descending = variant % 2 == 1;
      boolean nullsLast = variant >= 2;
      List<Object> ordered = new ArrayList<>(ascending);
      if (descending) {
        Collections.reverse(ordered);
      }
      ordered.add(nullsLast ? ordered.size() : 0, null);
      ValueCodec codec = new ValueCodec(type, descending, nullsLast);
      byte[] previous = null;
      for (Object value : ordered) {
        ByteSink out = new ByteSink();
        codec.write(value, out);
        ByteSource in = new ByteSource(out.toArray());
        assertThat(codec.read(in)).isEqualTo(value);
        assertThat(in.hasMore()).isFalse();
        if (previous != null) {
          assertThat(Arrays.compareUnsigned(previous, out.toArray()))
              .as("order before %s", value)
              .isNegative();
          assertThat(RowCodec.hasKey(out.toArray(), previous)).as("prefix of %s", value).isFalse();
        }
        previous = out.toArray();
      }
    }
  }

  @ParameterizedTest
  @MethodSource("ascendingValues")
  void aColumnIsEncodedAsItsValuesAre(LogicalType type, List<Object> ascending) {
    List<Object> values = new ArrayList<>(ascending);
    values.add(1, null);
    RowType rowType = RowType.of(type);
    BatchBuilder builder = new BatchBuilder(rowType);
    values.forEach(value -> builder.add(GenericRowData.of(value)));
    Vector column = builder.build().column(0);
    for (int variant = 0; variant < 4; variant++) {
      ValueCodec codec = new ValueCodec(type, variant % 2 == 1, variant >= 2);
      byte[][] rows = new byte[values.size()][];
      for (int i = 0; i < rows.length; i++) {
        ByteSink out = new ByteSink();
        codec.write(values.get(i), out);
        rows[i] = out.toArray();
      }
      for (Vector vector : List.of(column, codec.read(rows, new int[rows.length]))) {
        for (int i = 0; i < rows.length; i++) {
          ByteSink out = new ByteSink();
          codec.write(vector, i, out);
          assertThat(out.toArray()).as("%s", values.get(i)).isEqualTo(rows[i]);
        }
      }
    }
  }
}
