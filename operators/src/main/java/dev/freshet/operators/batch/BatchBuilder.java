package dev.freshet.operators.batch;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Copies rows into a new {@link Batch}. */
@Internal
public final class BatchBuilder {
  private static final long LARGE_BYTES = 4 << 20;

  private final VectorBuilder[] columns;
  private final RowData.FieldGetter[] getters;
  private int size;

  public BatchBuilder(RowType type) {
    columns = type.getChildren().stream().map(VectorBuilder::new).toArray(VectorBuilder[]::new);
    getters = Storage.getters(type);
  }

  public int size() {
    return size;
  }

  public long bytes() {
    return Arrays.stream(columns).mapToLong(VectorBuilder::bytes).sum();
  }

  /** Whether its values are so long that it should be built before it has the usual rows. */
  public boolean isLarge() {
    return bytes() > LARGE_BYTES;
  }

  /** {@link #isLarge} for a caller that asks after each row. It looks only now and then. */
  public boolean seemsLarge() {
    return (size < 8 || size % 64 == 0) && isLarge();
  }

  /** The row may have more columns than the batch. The caller may write over it afterwards. */
  public void add(RowData row) {
    for (int i = 0; i < columns.length; i++) {
      columns[i].add(getters[i].getFieldOrNull(row));
    }
    size++;
  }

  /** Makes room for that many more rows at once. */
  public void reserve(int rows) {
    Arrays.stream(columns).forEach(column -> column.reserve(rows));
  }

  public void addAll(Batch rows) {
    for (int i = 0; i < columns.length; i++) {
      columns[i].addAll(rows.column(i));
    }
    size += rows.size;
  }

  /** The rows so far. The builder then starts anew. */
  public Batch build() {
    return build(false);
  }

  /** The same, for rows from which many batches will be taken if they are {@code shared}. */
  public Batch build(boolean shared) {
    Batch batch =
        new Batch(
            size,
            Arrays.stream(columns).map(column -> column.build(shared)).toArray(Vector[]::new));
    size = 0;
    return batch;
  }
}
