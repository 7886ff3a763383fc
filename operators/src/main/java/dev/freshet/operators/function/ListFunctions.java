package dev.freshet.operators.function;

import dev.freshet.operators.row.SortField;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * {@code STRING_AGG(text, separator, key)}, {@code ARRAY_AGG(array, key)} and {@code
 * NTH_VALUE(array, n, key)}. Each reads its rows in the order of the key, and rows that tie in that
 * of their values. An array holds one value, which may be null.
 */
@Internal
public enum ListFunctions implements OrderedFunction {
  STRING_AGG,
  STRING_AGG_DISTINCT,
  ARRAY_AGG,
  ARRAY_AGG_DISTINCT,
  NTH_VALUE;

  @Override
  public List<String> names() {
    return Signatures.hidden(this);
  }

  @Override
  public Optional<TypeInference> signature() {
    return switch (this) {
      case STRING_AGG, STRING_AGG_DISTINCT ->
          Signatures.of(Signatures.STRING, Signatures.STRING, Signatures.SORT_KEY);
      case ARRAY_AGG, ARRAY_AGG_DISTINCT -> Signatures.of(Signatures.ARRAY, Signatures.SORT_KEY);
      case NTH_VALUE ->
          Signatures.of(
              Signatures.ARRAY, InputTypeStrategies.explicit(DataTypes.INT()), Signatures.SORT_KEY);
    };
  }

  @Override
  public List<SortField> order() {
    return SortField.ascending(
        this == ARRAY_AGG || this == ARRAY_AGG_DISTINCT ? List.of(1, 0) : List.of(2, 0, 1));
  }

  @Override
  public @Nullable Object result(Iterable<Entry> entries, LogicalType type) {
    return switch (this) {
      case STRING_AGG, STRING_AGG_DISTINCT -> joined(entries);
      case ARRAY_AGG, ARRAY_AGG_DISTINCT -> collected(entries, ((ArrayType) type).getElementType());
      case NTH_VALUE -> nth(entries);
    };
  }

  private long copies(Entry entry) {
    return this == STRING_AGG_DISTINCT || this == ARRAY_AGG_DISTINCT ? 1 : entry.count();
  }

  /** A row's separator stands before its text. */
  private @Nullable Object joined(Iterable<Entry> entries) {
    StringBuilder all = null;
    for (Entry entry : entries) {
      for (long left = copies(entry); left > 0; left--) {
        all = all == null ? new StringBuilder() : all.append(entry.arguments().get(1));
        all.append(entry.arguments().get(0));
      }
    }
    return all == null ? null : StringData.fromString(all.toString());
  }

  private @Nullable Object collected(Iterable<Entry> entries, LogicalType element) {
    ArrayData.ElementGetter getter = ArrayData.createElementGetter(element.copy(true));
    List<@Nullable Object> all = new ArrayList<>();
    for (Entry entry : entries) {
      Object value = getter.getElementOrNull((ArrayData) entry.arguments().get(0), 0);
      all.addAll(Collections.nCopies(Math.toIntExact(copies(entry)), value));
    }
    return all.isEmpty() ? null : new GenericArrayData(all.toArray());
  }

  private static @Nullable Object nth(Iterable<Entry> entries) {
    long seen = 0;
    for (Entry entry : entries) {
      seen += entry.count();
      if (seen >= (int) entry.arguments().get(1)) {
        return entry.arguments().get(0);
      }
    }
    return null;
  }
}
