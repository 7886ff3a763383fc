package dev.freshet.operators.window;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.stage.RowCount;
import java.util.Iterator;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A place in one version of a partition, which visits each copy of a row. */
final class Walker {
  private final Iterator<RowCount> rows;
  private final ToLongFunction<RowCount> copies;
  private @Nullable RowCount current;
  private long copiesLeft;
  private long index;

  /** Starts at the first of the rows, before which the partition has so many others. */
  Walker(Iterable<RowCount> rows, ToLongFunction<RowCount> copies, long before) {
    this.index = before - 1;
    this.rows = rows.iterator();
    this.copies = copies;
    advance();
  }

  boolean atEnd() {
    return current == null;
  }

  RowCount current() {
    return requireNonNull(current);
  }

  /** The number of rows before this place. */
  long index() {
    return index;
  }

  void advance() {
    index++;
    while (copiesLeft == 0) {
      if (!rows.hasNext()) {
        current = null;
        return;
      }
      current = rows.next();
      copiesLeft = copies.applyAsLong(current);
    }
    copiesLeft--;
  }
}
