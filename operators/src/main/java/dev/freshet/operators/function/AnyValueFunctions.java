package dev.freshet.operators.function;

import dev.freshet.operators.function.AggregateFunction.Merging;
import dev.freshet.operators.row.SortField;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;

/** {@code ANY_VALUE} gives the least value, so that every driver gives the same one. */
@Internal
public enum AnyValueFunctions implements FirstFunction {
  ANY_VALUE;

  @Override
  public List<String> names() {
    return Signatures.hidden(this);
  }

  @Override
  public Optional<TypeInference> signature() {
    return Signatures.of(InputTypeStrategies.ANY);
  }

  @Override
  public List<SortField> order() {
    return List.of(SortField.ascending(0));
  }

  @Override
  public Merging merging() {
    return Merging.REPEAT;
  }
}
