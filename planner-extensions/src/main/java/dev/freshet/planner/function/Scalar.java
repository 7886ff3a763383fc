package dev.freshet.planner.function;

import dev.freshet.operators.expression.ViewFailure;
import java.io.Serializable;
import java.time.DateTimeException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.jspecify.annotations.Nullable;

/**
 * A scalar function of Freshet's own, into which other systems' functions are respelled. Its name
 * starts with a dollar sign, so that it hides no function of a user's. SQL views and fingerprints
 * store that name, so it must keep its meaning. It gives null if an argument is null.
 */
@Internal
public final class Scalar extends ScalarFunction implements FunctionModule.Own {
  private static final long serialVersionUID = 1;

  /** It takes and gives values in the default classes of their types. */
  interface Body extends Serializable {
    @Nullable Object apply(Object[] arguments);
  }

  private final String name;
  private final List<DataType> arguments;
  private final DataType result;
  private final Body body;

  Scalar(String name, List<DataType> arguments, DataType result, Body body) {
    this.name = name;
    this.arguments = arguments;
    this.result = result;
    this.body = body;
  }

  String name() {
    return name;
  }

  public @Nullable Object eval(Object... values) {
    try {
      return Arrays.asList(values).contains(null) ? null : body.apply(values);
    } catch (DateTimeException | ArithmeticException e) {
      throw new ViewFailure(e);
    }
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    return TypeInference.newBuilder()
        .inputTypeStrategy(InputTypeStrategies.explicitSequence(arguments.toArray(DataType[]::new)))
        .outputTypeStrategy(TypeStrategies.explicit(result))
        .build();
  }
}
