package dev.freshet.operators.function;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.CallContext;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeMerging;

/** A call of a function, and random rows for it: its arguments, then a filter column. */
record Sample(Aggregation call, RowType input) {
  private static final List<LogicalType> TYPES =
      List.of(
          new BooleanType(),
          new IntType(),
          new BigIntType(),
          new FloatType(),
          new DoubleType(),
          new DecimalType(18, 2),
          new DecimalType(38, 4),
          new TimestampType(9),
          VarCharType.STRING_TYPE,
          new VarBinaryType(VarBinaryType.MAX_LENGTH),
          new ArrayType(new IntType()));

  /** One for each list of up to three types that the function takes. */
  static Stream<Sample> allOf(AggregateFunction function) {
    List<Sample> samples = new ArrayList<>();
    List<List<LogicalType>> lists = List.of(List.of());
    for (int count = 1; count <= 3; count++) {
      lists =
          lists.stream()
              .flatMap(
                  start ->
                      TYPES.stream()
                          .map(last -> Stream.concat(start.stream(), Stream.of(last)).toList()))
              .toList();
      lists.forEach(
          types ->
              resultType(function, types)
                  .ifPresent(result -> samples.add(of(function, types, result))));
    }
    if (samples.isEmpty()) {
      throw new AssertionError("Add types that " + function + " takes to Sample");
    }
    return samples.stream();
  }

  private static Sample of(
      AggregateFunction function, List<LogicalType> types, LogicalType result) {
    return new Sample(
        new Aggregation(
            function, IntStream.range(0, types.size()).boxed().toList(), types.size(), result),
        RowType.of(
            Stream.concat(types.stream(), Stream.of(new BooleanType()))
                .toArray(LogicalType[]::new)));
  }

  private static Optional<LogicalType> resultType(
      AggregateFunction function, List<LogicalType> types) {
    if (function.signature().isEmpty()) {
      return types.size() == 1 ? flinksResultType(function, types.get(0)) : Optional.empty();
    }
    TypeInference signature = function.signature().get();
    Call call = new Call(types.stream().map(DataTypes::of).toList());
    return signature
        .getInputTypeStrategy()
        .inferInputTypes(call, false)
        .filter(call.getArgumentDataTypes()::equals)
        .flatMap(unused -> signature.getOutputTypeStrategy().inferType(call))
        .map(DataType::getLogicalType);
  }

  private static Optional<LogicalType> flinksResultType(
      AggregateFunction function, LogicalType type) {
    if (function instanceof SumFunctions) {
      return Optional.of(type)
          .filter(any -> any.is(LogicalTypeFamily.NUMERIC))
          .map(
              function == SumFunctions.AVG
                  ? LogicalTypeMerging::findAvgAggType
                  : LogicalTypeMerging::findSumAggType);
    }
    return Optional.of(function instanceof CountFunctions ? new BigIntType() : type);
  }

  /** Half of the lists have small values alone, which keeps them on the fast paths. */
  List<GenericRowData> rows(Random random) {
    boolean extreme = random.nextBoolean();
    return Stream.generate(
            () ->
                GenericRowData.of(
                    input.getChildren().stream()
                        .map(
                            type ->
                                random.nextInt(8) == 0
                                    ? null
                                    : value(type, random, extreme && random.nextBoolean()))
                        .toArray()))
        .limit(random.nextInt(24))
        .toList();
  }

  private static Object value(LogicalType type, Random random, boolean extreme) {
    long whole = extreme ? random.nextLong() : random.nextInt(9) - 4;
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> random.nextInt(4) > 0;
      case INTEGER -> (int) whole;
      case BIGINT -> whole;
      case FLOAT -> (float) real(random, extreme);
      case DOUBLE -> real(random, extreme);
      case DECIMAL -> {
        DecimalType decimal = (DecimalType) type;
        BigInteger unscaled = BigInteger.valueOf(whole);
        unscaled =
            extreme
                ? unscaled.pow(3).remainder(BigInteger.TEN.pow(decimal.getPrecision()))
                : unscaled;
        yield DecimalData.fromBigDecimal(
            new BigDecimal(unscaled, decimal.getScale()),
            decimal.getPrecision(),
            decimal.getScale());
      }
      case VARBINARY -> new byte[] {(byte) whole};
      case ARRAY -> new GenericArrayData(new Object[] {whole == 0 ? null : (Object) (int) whole});
      case VARCHAR -> StringData.fromString(whole == 0 ? "" : "é" + whole);
      default ->
          TimestampData.fromEpochMillis(
              whole % Integer.MAX_VALUE, extreme ? random.nextInt(1_000_000) : 0);
    };
  }

  private static double real(Random random, boolean extreme) {
    double[] special = {
      Double.NaN,
      Double.NEGATIVE_INFINITY,
      Double.POSITIVE_INFINITY,
      Double.MAX_VALUE,
      Double.MIN_VALUE,
      -0.0
    };
    if (extreme && random.nextInt(12) == 0) {
      return special[random.nextInt(special.length)];
    }
    return Math.scalb((random.nextInt(9) - 4) * 0.1, extreme ? random.nextInt(240) - 120 : 0);
  }

  Accumulator stateOf(List<GenericRowData> rows) {
    Accumulator state = call.accumulator(input);
    rows.forEach(row -> call.add(state, row, 1));
    return state;
  }

  Batch batch(List<GenericRowData> rows) {
    BatchBuilder batch = new BatchBuilder(input);
    rows.forEach(batch::add);
    return batch.build();
  }

  @Override
  public String toString() {
    return call.function().name() + call.argumentTypes(input);
  }

  /** What a signature asks about a call on columns. */
  private record Call(List<DataType> getArgumentDataTypes) implements CallContext {
    @Override
    public DataTypeFactory getDataTypeFactory() {
      throw new UnsupportedOperationException();
    }

    @Override
    public FunctionDefinition getFunctionDefinition() {
      throw new UnsupportedOperationException();
    }

    @Override
    public boolean isArgumentLiteral(int position) {
      return false;
    }

    @Override
    public boolean isArgumentNull(int position) {
      return false;
    }

    @Override
    public <T> Optional<T> getArgumentValue(int position, Class<T> type) {
      return Optional.empty();
    }

    @Override
    public String getName() {
      return "f";
    }

    @Override
    public Optional<DataType> getOutputDataType() {
      return Optional.empty();
    }

    @Override
    public boolean isGroupedAggregation() {
      return true;
    }
  }
}
