package dev.freshet.operators.row;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.Storage;
import dev.freshet.operators.batch.Vector;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * Encodes rows in a {@link Layout}: equal rows get equal bytes, and byte order is the layout's
 * order.
 */
@Internal
public final class RowCodec {
  private final Layout layout;
  private final int[] columns;
  private final int distributed;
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
    distributed = layout.distributed() == Layout.WHOLE_ROW ? columns.length : layout.distributed();
    codecs = new ValueCodec[columns.length];
    getters = Storage.getters(layout.type());
    for (int i = 0; i < columns.length; i++) {
      LogicalType type = layout.type().getTypeAt(columns[i]).copy(true);
      codecs[i] = new ValueCodec(type, fields.get(i).descending(), fields.get(i).nullsLast());
    }
  }

  /** Appends the row, and returns the end of the bytes that choose its key group. */
  public int encode(RowData row, ByteSink out) {
    int distributedEnd = out.size();
    for (int i = 0; i < columns.length; i++) {
      codecs[i].write(getters[columns[i]].getFieldOrNull(row), out);
      distributedEnd = i < distributed ? out.size() : distributedEnd;
    }
    return distributedEnd;
  }

  /** A batch's columns in the order in which they are encoded. */
  public Batch arrange(Batch rows) {
    return rows.pick(columns);
  }

  /** Encodes the rows of one batch. */
  public interface BatchEncoder {
    /** Appends a row, and returns the end of the bytes that choose its key group. */
    int encode(int row, ByteSink out);
  }

  /** The batch has what {@link #arrange} gives, or its leading columns. */
  public BatchEncoder encoder(Batch arranged) {
    long[][] numbers = new long[arranged.width()][];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = codecs[i].plainNumbers(arranged.column(i));
    }
    return (row, out) -> {
      int distributedEnd = out.size();
      for (int i = 0; i < numbers.length; i++) {
        long[] values = numbers[i];
        if (values.length > 0) {
          OrderedBytes.putLong(values[row], out);
        } else {
          codecs[i].write(arranged.column(i), row, out);
        }
        distributedEnd = i < distributed ? out.size() : distributedEnd;
      }
      return distributedEnd;
    };
  }

  public Batch decode(Collection<byte[]> rows) {
    return decode(rows.toArray(byte[][]::new), new int[rows.size()], rows.size());
  }

  /** The first {@code count} rows, each of which starts somewhere in its array. */
  public Batch decode(byte[][] rows, int[] starts, int count) {
    int[] positions = Arrays.copyOf(starts, count);
    Vector[] vectors = new Vector[layout.type().getFieldCount()];
    for (int i = 0; i < columns.length; i++) {
      vectors[columns[i]] = codecs[i].read(rows, positions);
    }
    return new Batch(count, vectors);
  }

  /** Whether a key has a null in one of the marked places. */
  public boolean hasNull(byte[] key, boolean[] places) {
    ByteSource in = new ByteSource(key);
    for (int i = 0; i < places.length; i++) {
      if (places[i] && ValueCodec.isNull(in.peek())) {
        return true;
      } else if (i + 1 < places.length) {
        codecs[i].skip(in);
      }
    }
    return false;
  }

  public GenericRowData decode(byte[] row) {
    return decode(row, 0);
  }

  /** For a row that starts somewhere in the array. */
  public GenericRowData decode(byte[] array, int start) {
    return decode(new ByteSource(array, start), columns.length);
  }

  /** A row that has the key's columns, and nulls for the others. */
  public GenericRowData decodeKey(byte[] key) {
    return decode(new ByteSource(key), layout.keyed());
  }

  /** Fills in the other columns of a row that {@link #decodeKey} made, and returns it. */
  public GenericRowData decodeAfterKey(byte[] row, int keyEnd, GenericRowData key) {
    ByteSource in = new ByteSource(row, keyEnd);
    for (int i = layout.keyed(); i < columns.length; i++) {
      key.setField(columns[i], codecs[i].read(in));
    }
    return key;
  }

  /** For a row that is a stretch of the array. */
  public byte[] keyOf(byte[] array, int start, int end) {
    return Arrays.copyOfRange(
        array,
        start,
        layout.keyed() == Layout.WHOLE_ROW ? end : endOf(array, start, layout.keyed()));
  }

  /**
   * The bytes that the row shares with its {@link #arePeers peers}, and that sort before them all.
   */
  public byte[] peersOf(byte[] row) {
    return Arrays.copyOf(row, endOf(row, 0, layout.order().size()));
  }

  /** Whether two rows tie on all the columns that the layout orders by. */
  public boolean arePeers(byte[] row, byte[] other) {
    int length = endOf(row, 0, layout.order().size());
    return other.length >= length && Arrays.equals(row, 0, length, other, 0, length);
  }

  public static boolean hasKey(byte[] row, byte[] key) {
    if (row.length < key.length) {
      return false;
    }
    // Keys are short, and neighbours in their order differ at the end.
    for (int i = key.length - 1; i >= 0; i--) {
      if (row[i] != key[i]) {
        return false;
      }
    }
    return true;
  }

  private GenericRowData decode(ByteSource in, int fields) {
    GenericRowData row = new GenericRowData(layout.type().getFieldCount());

    for (int i = 0; i < fields; i++) {
      row.setField(columns[i], codecs[i].read(in));
    }
    return row;
  }

  private int endOf(byte[] array, int start, int fields) {
    ByteSource in = new ByteSource(array, start);
    for (int i = 0; i < fields; i++) {
      codecs[i].skip(in);
    }
    return in.position();
  }
}
