package dev.freshet.connectors.batch;

import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.ChangedRows;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.operators.row.RowCodec;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The rows that a {@link FileSource} gives of one of its files. */
@Internal
public final class FileRows implements Closeable {
  private final FileSource.Part part;
  private final ChangedRows rows;
  private final RowData.FieldGetter[] getters;
  private final Predicate<ChangedRows> wanted;
  private final LongCounter rowsRead;

  public FileRows(
      Table table,
      Selection selection,
      FileChange file,
      FileSource.Part part,
      LongCounter rowsRead) {
    RowType type = FlinkSchemaUtil.convert(selection.columns());
    this.part = part;
    this.rowsRead = rowsRead;
    this.getters = RowCodec.getters(type);
    if (part == FileSource.Part.ROWS || part == FileSource.Part.WEIGHTED) {
      this.wanted = row -> true;
    } else {
      Types.StructType struct = selection.columns().asStruct();
      RowDataWrapper wrapper = new RowDataWrapper(type, struct);
      Evaluator filter = new Evaluator(struct, selection.filter());
      this.wanted =
          row ->
              (row.weight() > 0) == (part == FileSource.Part.ADDED)
                  && filter.eval(wrapper.wrap(row.row()));
    }
    this.rows = new ChangeReader(table, selection).open(file);
  }

  /** Null at the end. The next call may write over the row. */
  public @Nullable RowData next() {
    do {
      if (!rows.next()) {
        return null;
      }
      rowsRead.add(1L);
    } while (!wanted.test(rows));
    if (part != FileSource.Part.WEIGHTED) {
      return rows.row();
    }
    GenericRowData row = new GenericRowData(getters.length + 1);
    for (int i = 0; i < getters.length; i++) {
      row.setField(i, getters[i].getFieldOrNull(rows.row()));
    }
    row.setField(getters.length, rows.weight());
    return row;
  }

  @Override
  public void close() throws IOException {
    rows.close();
  }
}
