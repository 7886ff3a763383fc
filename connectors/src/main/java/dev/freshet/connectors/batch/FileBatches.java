package dev.freshet.connectors.batch;

import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedBatches;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.parquet.Positions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.change.Counter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Binder;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The rows that a {@link FileSource} gives of one of its files. It counts what it reads. */
final class FileBatches implements AutoCloseable {
  private final FileSource.Part part;
  private final int[] columns;
  private final ChangedBatches batches;
  private final LongCounter rowsRead;
  private final LongCounter bytesRead;
  private long counted;

  FileBatches(
      FileSource source,
      ChangeReader reader,
      FileChange file,
      Positions positions,
      List<RowFilter> filters,
      RuntimeContext context) {
    List<RowFilter> all = new ArrayList<>(filters);
    this.part = source.part();
    if (part == FileSource.Part.ADDED || part == FileSource.Part.REMOVED) {
      all.add(0, exactly(source.selection()));
    }
    this.columns = Batch.range(0, source.rowType().getFieldCount());
    this.rowsRead = Counter.ROWS_READ.in(context);
    this.bytesRead = Counter.BYTES_READ.in(context);
    this.batches = reader.batches(file, all, positions);
  }

  /** The selection's filter, which otherwise only prunes. */
  private static RowFilter exactly(Selection selection) {
    Types.StructType all = selection.columns().asStruct();
    Set<Integer> ids = Binder.boundReferences(all, List.of(selection.filter()), true);
    Schema tested = TypeUtil.select(selection.columns(), ids);
    RowType type = FlinkSchemaUtil.convert(tested);
    RowDataWrapper wrapper = new RowDataWrapper(type, tested.asStruct());
    Evaluator filter = new Evaluator(tested.asStruct(), selection.filter());
    BatchRow row = new BatchRow(type);
    return new RowFilter() {
      @Override
      public int[] columns() {
        return IntStream.range(0, all.fields().size())
            .filter(i -> ids.contains(all.fields().get(i).fieldId()))
            .toArray();
      }

      @Override
      public int select(Batch rows, int[] kept) {
        int count = 0;
        for (int i = 0; i < rows.size; i++) {
          kept[count] = i;
          count += filter.eval(wrapper.wrap(row.at(rows, i))) ? 1 : 0;
        }
        return count;
      }
    };
  }

  /** Null at the end, and never empty. */
  @Nullable Batch next() {
    while (true) {
      Batch rows = batches.next();
      rowsRead.add(batches.rowsRead() - counted);
      counted = batches.rowsRead();
      Batch wanted = rows == null ? null : ofPart(rows);
      if (wanted == null || wanted.size > 0) {
        return wanted;
      }
    }
  }

  private Batch ofPart(Batch rows) {
    if (part == FileSource.Part.ROWS || part == FileSource.Part.WEIGHTED) {
      return rows.pick(columns);
    }
    long[] weights = rows.weights();
    int[] kept =
        IntStream.range(0, rows.size)
            .filter(row -> (weights[row] > 0) == (part == FileSource.Part.ADDED))
            .toArray();
    return rows.pick(columns).keep(kept, kept.length);
  }

  void forEach(Consumer<Batch> out) {
    for (Batch rows = next(); rows != null; rows = next()) {
      out.accept(rows);
    }
  }

  @Override
  public void close() {
    bytesRead.add(batches.bytesRead());
    try {
      batches.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
