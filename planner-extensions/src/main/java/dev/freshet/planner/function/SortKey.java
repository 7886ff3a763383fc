package dev.freshet.planner.function;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ValueCodec;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.FunctionKind;
import org.apache.flink.table.functions.SpecializedFunction;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.runtime.functions.scalar.BuiltInScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.jspecify.annotations.Nullable;

/**
 * {@code $SORT_KEY(directions, key, ...)}: bytes that sort as the keys do, nulls included. It leans
 * on {@link BuiltInScalarFunction}.
 */
@Internal
public final class SortKey extends UserDefinedFunction
    implements SpecializedFunction, FunctionModule.Own {
  public static final String NAME = "$SORT_KEY";
  private static final long serialVersionUID = 1;

  /** One letter for each key: A or D for its direction, in upper case if nulls come last. */
  public static String direction(boolean descending, boolean nullsLast) {
    String letter = descending ? "d" : "a";
    return nullsLast ? letter.toUpperCase(Locale.ROOT) : letter;
  }

  @Override
  public FunctionKind getKind() {
    return FunctionKind.SCALAR;
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return TypeInference.newBuilder()
        .outputTypeStrategy(TypeStrategies.explicit(DataTypes.BYTES().notNull()))
        .build();
  }

  @Override
  public UserDefinedFunction specialize(SpecializedContext context) {
    List<DataType> types = context.getCallContext().getArgumentDataTypes();
    for (DataType type : types) {
      if (!ValueCodec.supports(type.getLogicalType())) {
        throw context.getCallContext().newValidationError("Values of type %s have no order.", type);
      }
    }
    return new Encoder(types.stream().map(DataType::toInternal).toList());
  }

  /** The function for keys of certain types. */
  public static final class Encoder extends BuiltInScalarFunction {
    private static final long serialVersionUID = 1;
    private final List<DataType> types;
    private transient ValueCodec @Nullable [] codecs;

    Encoder(List<DataType> types) {
      this.types = types;
    }

    @Override
    public List<DataType> getArgumentDataTypes() {
      return types;
    }

    @Override
    public DataType getOutputDataType() {
      return DataTypes.BYTES().notNull();
    }

    public byte[] eval(Object... values) {
      if (codecs == null) {
        String letters = values[0].toString();
        codecs =
            IntStream.range(0, letters.length())
                .mapToObj(
                    i ->
                        new ValueCodec(
                            types.get(i + 1).getLogicalType(),
                            Character.toLowerCase(letters.charAt(i)) == 'd',
                            Character.isUpperCase(letters.charAt(i))))
                .toArray(ValueCodec[]::new);
      }
      ByteSink out = new ByteSink();
      for (int i = 0; i < codecs.length; i++) {
        codecs[i].write(values[i + 1], out);
      }
      return out.toArray();
    }
  }
}
