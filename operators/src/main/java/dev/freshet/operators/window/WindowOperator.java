package dev.freshet.operators.window;

import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.row.SortField;
import dev.freshet.operators.stage.KeyRows;
import dev.freshet.operators.stage.RowCount;
import dev.freshet.operators.stage.Run;
import dev.freshet.operators.stage.RunOperator;
import java.math.BigDecimal;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.jspecify.annotations.Nullable;

/**
 * {@code OVER} windows: {@code window(after) - window(before)} for each touched partition. Both are
 * computed in step, and only the rows whose values differ are emitted.
 */
@Internal
public final class WindowOperator implements RunOperator {
  private static final long MILLIS_PER_DAY = 86_400_000;

  /** The first that {@link KeyRows} leaves. */
  private static final int MARKS_AREA = 2;

  /** The layout's key is the partition. The output is the input's columns, then the calls. */
  public record Spec(Layout layout, Frame frame, List<WindowCall> calls)
      implements RunOperator.Factory {
    @Override
    public List<Layout> layouts() {
      return List.of(layout);
    }

    @Override
    public RunOperator open(Outlet outlet) {
      return new WindowOperator(this, Marks.serve(this));
    }

    @Override
    public RunOperator openForOneEpoch(Outlet outlet) {
      return new WindowOperator(this, false);
    }

    /** The ordering column as a number that grows along the partition. */
    @Nullable BigDecimal coordinate(GenericRowData row) {
      SortField field = layout.order().get(layout.keyed());
      Object value = row.getField(field.index());
      if (value == null) {
        return null;
      }
      BigDecimal number;
      if (value instanceof DecimalData decimal) {
        number = decimal.toBigDecimal();
      } else if (value instanceof TimestampData time) {
        number =
            BigDecimal.valueOf(time.getMillisecond())
                .add(BigDecimal.valueOf(time.getNanoOfMillisecond(), 6));
      } else {
        boolean isDate = layout.type().getTypeAt(field.index()).is(LogicalTypeRoot.DATE);
        number = BigDecimal.valueOf(((Number) value).longValue() * (isDate ? MILLIS_PER_DAY : 1));
      }
      return field.descending() ? number.negate() : number;
    }
  }

  private final Spec spec;
  private final RowCodec codec;
  private final boolean keepsMarks;
  private final JoinedRowData joined = new JoinedRowData();

  private WindowOperator(Spec spec, boolean keepsMarks) {
    this.keepsMarks = keepsMarks;
    this.spec = spec;
    this.codec = new RowCodec(spec.layout());
  }

  @Override
  public void process(Run run, ChangeBatcher out) {
    KeyRows rows = new KeyRows(run, 0, codec);
    Marks marks = new Marks(spec, codec, run.state(MARKS_AREA), rows, run.key());
    byte[] start = keepsMarks ? marks.start() : run.key();
    Prefix prefix = marks.prefixAt(start);
    rows.startAt(start);
    rows.cacheIfSmall();
    WindowPass before = rows.wasEmpty() ? null : pass(rows, prefix, RowCount::before);
    WindowPass after = pass(rows, prefix, RowCount::after);
    long rowsAfter = 0;
    for (RowCount row : rows.all()) {
      rowsAfter += row.after();
      for (long copy = 0; copy < Math.max(row.before(), row.after()); copy++) {
        GenericRowData old = before != null && copy < row.before() ? before.next() : null;
        GenericRowData now = copy < row.after() ? after.next() : null;
        if (old != null && !old.equals(now)) {
          out.accept(joined.replace(row.row(), old), -1);
        }
        if (now != null && !now.equals(old)) {
          out.accept(joined.replace(row.row(), now), 1);
        }
      }
    }
    if (keepsMarks) {
      marks.renewAfter(start, rowsAfter);
    }
    rows.close();
  }

  private WindowPass pass(KeyRows rows, Prefix prefix, ToLongFunction<RowCount> copies) {
    return new WindowPass(spec, codec, prefix, () -> new Walker(rows.all(), copies, prefix.rows()));
  }
}
