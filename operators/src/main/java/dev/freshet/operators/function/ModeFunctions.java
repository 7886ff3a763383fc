package dev.freshet.operators.function;

import dev.freshet.operators.row.SortField;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * The most frequent value. Of values that tie, {@code MODE} gives the least and the other the
 * greatest.
 */
@Internal
public enum ModeFunctions implements OrderedFunction {
  MODE,
  MODE_DESC;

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
    return List.of(new SortField(0, this == MODE_DESC, false));
  }

  @Override
  public @Nullable Object result(Iterable<Entry> entries, LogicalType type) {
    Entry most = null;
    for (Entry entry : entries) {
      most = most == null || entry.count() > most.count() ? entry : most;
    }
    return most == null ? null : most.arguments().get(0);
  }
}
