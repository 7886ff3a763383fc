package dev.freshet.operators.function;

import static org.apache.flink.table.types.inference.InputTypeStrategies.ANY;
import static org.apache.flink.table.types.inference.InputTypeStrategies.logical;
import static org.apache.flink.table.types.inference.InputTypeStrategies.or;

import dev.freshet.operators.function.AggregateFunction.Merging;
import dev.freshet.operators.row.SortField;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * {@code ARG_MAX(value, key)}: the value in the row with the greatest key. Of rows that tie, it
 * takes the least value, so that the result does not depend on their order. {@code ARG_MIN} is the
 * same for the least key.
 */
@Internal
public enum ArgExtremeFunctions implements FirstFunction {
  ARG_MIN,
  ARG_MAX;

  @Override
  public List<String> names() {
    return List.of(name(), this == ARG_MAX ? "MAX_BY" : "MIN_BY");
  }

  @Override
  public Optional<TypeInference> signature() {
    return Signatures.of(
        ANY,
        or(
            logical(LogicalTypeFamily.NUMERIC),
            logical(LogicalTypeFamily.CHARACTER_STRING),
            logical(LogicalTypeFamily.DATETIME),
            logical(LogicalTypeRoot.BOOLEAN),
            Signatures.SORT_KEY));
  }

  @Override
  public List<SortField> order() {
    return List.of(new SortField(1, this == ARG_MAX, false), SortField.ascending(0));
  }

  @Override
  public Merging merging() {
    return this == ARG_MAX ? Merging.REPEAT_WITH_MAX : Merging.REPEAT_WITH_MIN;
  }
}
