package dev.freshet.operators.function;

import java.util.List;
import java.util.Optional;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.inference.ArgumentTypeStrategy;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** The parts of which the functions' signatures are made. */
final class Signatures {
  static final ArgumentTypeStrategy ARRAY = InputTypeStrategies.logical(LogicalTypeRoot.ARRAY);
  static final ArgumentTypeStrategy DOUBLE = InputTypeStrategies.explicit(DataTypes.DOUBLE());
  static final ArgumentTypeStrategy STRING = InputTypeStrategies.explicit(DataTypes.STRING());

  /** Bytes that sort as the keys of an {@code ORDER BY} do. */
  static final ArgumentTypeStrategy SORT_KEY =
      InputTypeStrategies.logical(LogicalTypeRoot.VARBINARY);

  private Signatures() {}

  /** The result has the type of the first argument. */
  static Optional<TypeInference> of(ArgumentTypeStrategy... arguments) {
    return Optional.of(
        TypeInference.newBuilder()
            .inputTypeStrategy(InputTypeStrategies.sequence(arguments))
            .outputTypeStrategy(TypeStrategies.forceNullable(TypeStrategies.argument(0)))
            .build());
  }

  /** For a function that the planner respells a call into. It can hide no function of a user's. */
  static List<String> hidden(AggregateFunction function) {
    return List.of("$" + function.name());
  }
}
