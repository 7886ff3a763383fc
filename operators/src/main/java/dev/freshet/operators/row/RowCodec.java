package dev.freshet.operators.row;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * Encodes rows in a {@link Layout}: equal rows get equal bytes, and byte order is the layout's
 * order.
 */
@Internal
public final class RowCodec {
  private final Layout layout;
  private final int[] columns;
  private final ValueCodec[] codecs;
  private final RowData.FieldGetter[] getters;

  public RowCodec(Layout layout) {
    this.layout = layout;
    List<SortField> fields = new ArrayList<>(layout.order());
    List<Integer> ordered = fields.stream().map(SortField::index).toList();
    IntStream.range(0, layout.type().getFieldCount())
        .filter(column -> !ordered.contains(column))
        .forEach(column -> fields.add(SortField.ascending(column)));
    columns = fields.stream().mapToInt(SortField::index).toArray();
    codecs = new ValueCodec[columns.length];
    getters =
        Arrays.stream(columns)
            .mapToObj(column -> getter(layout.type(), column))
            .toArray(RowData.FieldGetter[]::new);
    for (int i = 0; i < columns.length; i++) {
      LogicalType type = layout.type().getTypeAt(columns[i]).copy(true);
      codecs[i] = new ValueCodec(type, fields.get(i).descending(), fields.get(i).nullsLast());
    }
  }

  /** Getters that expect a null in any column. */
  public static RowData.FieldGetter[] getters(RowType type) {
    return IntStream.range(0, type.getFieldCount())
        .mapToObj(column -> getter(type, column))
        .toArray(RowData.FieldGetter[]::new);
  }

  private static RowData.FieldGetter getter(RowType row, int column) {
    LogicalType type = row.getTypeAt(column).copy(true);
    return type.is(LogicalTypeRoot.NULL) ? unused -> null : RowData.createFieldGetter(type, column);
  }

  /** Appends the row, and returns the end of the bytes that choose its key group. */
  public int encode(RowData row, ByteSink out) {
    int distributed =
        layout.distributed() == Layout.WHOLE_ROW ? columns.length : layout.distributed();
    encodeColumns(row, 0, distributed, out);
    int distributedEnd = out.size();
    encodeColumns(row, distributed, columns.length, out);
    return distributedEnd;
  }

  /** Appends some of the row's columns, counted in the layout's order. */
  public void encodeColumns(RowData row, int from, int to, ByteSink out) {
    for (int i = from; i < to; i++) {
      codecs[i].write(
          row instanceof GenericRowData boxed
              ? boxed.getField(columns[i])
              : getters[i].getFieldOrNull(row),
          out);
    }
  }

  /** The row with its values at hand as objects, which it may share with the original. */
  public GenericRowData boxed(RowData row) {
    if (row instanceof GenericRowData boxed) {
      return boxed;
    }
    GenericRowData boxed = new GenericRowData(columns.length);
    for (int i = 0; i < columns.length; i++) {
      boxed.setField(columns[i], getters[i].getFieldOrNull(row));
    }
    return boxed;
  }

  public GenericRowData decode(byte[] row) {
    return decode(row, columns.length);
  }

  /** A row that has the key's columns, and nulls for the others. */
  public GenericRowData decodeKey(byte[] key) {
    return decode(key, layout.keyed());
  }

  /** Fills in the other columns of a row that {@link #decodeKey} made, and returns it. */
  public GenericRowData decodeAfterKey(byte[] row, int keyEnd, GenericRowData key) {
    ByteSource in = new ByteSource(row, keyEnd);
    for (int i = layout.keyed(); i < columns.length; i++) {
      key.setField(columns[i], codecs[i].read(in));
    }
    return key;
  }

  public byte[] keyOf(byte[] row) {
    return layout.keyed() == Layout.WHOLE_ROW
        ? row
        : Arrays.copyOf(row, lengthOf(row, layout.keyed()));
  }

  /** Whether two rows tie on all the columns that the layout orders by. */
  public boolean arePeers(byte[] row, byte[] other) {
    int length = lengthOf(row, layout.order().size());
    return other.length >= length && Arrays.equals(row, 0, length, other, 0, length);
  }

  public static boolean hasKey(byte[] row, byte[] key) {
    return row.length >= key.length && Arrays.equals(row, 0, key.length, key, 0, key.length);
  }

  private GenericRowData decode(byte[] bytes, int fields) {
    GenericRowData row = new GenericRowData(layout.type().getFieldCount());
    ByteSource in = new ByteSource(bytes);
    for (int i = 0; i < fields; i++) {
      row.setField(columns[i], codecs[i].read(in));
    }
    return row;
  }

  private int lengthOf(byte[] row, int fields) {
    ByteSource in = new ByteSource(row);
    for (int i = 0; i < fields; i++) {
      codecs[i].skip(in);
    }
    return in.position();
  }
}
