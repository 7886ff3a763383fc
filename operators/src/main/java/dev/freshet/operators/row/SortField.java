package dev.freshet.operators.row;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** A column, and the way it is ordered. */
@Internal
public record SortField(int index, boolean descending, boolean nullsLast) implements Serializable {
  public static SortField ascending(int index) {
    return new SortField(index, false, false);
  }

  public static List<SortField> ascending(List<Integer> indexes) {
    return indexes.stream().map(SortField::ascending).toList();
  }
}
