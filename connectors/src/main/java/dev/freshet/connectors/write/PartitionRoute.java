package dev.freshet.connectors.write;

import dev.freshet.operators.change.RowSink;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.route.Route;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.RowDataWrapper;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;

/** Appends a column of bytes that is equal for the rows of one partition. */
record PartitionRoute(Schema schema, PartitionSpec spec, RowType rowType, Route next)
    implements Route {
  @Override
  public RowSink open(Outlet outlet) {
    RowSink sink = next.open(outlet);
    RowDataWrapper wrapper = new RowDataWrapper(rowType, schema.asStruct());
    PartitionKey key = new PartitionKey(spec, schema);
    List<Types.NestedField> fields = spec.partitionType().fields();
    RowData.FieldGetter[] columns = RowCodec.getters(rowType);
    GenericRowData extended = new GenericRowData(columns.length + 1);
    ByteSink bytes = new ByteSink();
    return (row, weight) -> {
      key.partition(wrapper.wrap(row));
      bytes.clear();
      for (int i = 0; i < fields.size(); i++) {
        Object value = key.get(i, Object.class);
        if (value == null) {
          bytes.putVarint(-1);
        } else {
          bytes.putSized(
              ByteBuffers.toByteArray(Conversions.toByteBuffer(fields.get(i).type(), value)));
        }
      }
      for (int i = 0; i < columns.length; i++) {
        extended.setField(i, columns[i].getFieldOrNull(row));
      }
      extended.setField(columns.length, bytes.toArray());
      sink.accept(extended, weight);
    };
  }
}
