package dev.freshet.connectors.diff;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.parquet.Positions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.batch.Vector;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.TimestampData;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A file's rows with the {@link RollingWindow#TIME} of their read, as the last of the columns. */
final class TimedBatches implements ChangedBatches {
  private final ChangedBatches rows;
  private final long micros;
  private final int stored;

  /** Those from the first on that needs the time or the weight. */
  private final List<RowFilter> later;

  TimedBatches(
      Table table,
      Selection selection,
      FileChange change,
      List<RowFilter> filters,
      Positions positions) {
    RollingWindow.Moment moment = requireNonNull(change.moment());
    micros = 1000 * moment.millis();
    stored = selection.columns().columns().size() - 1;
    Schema columns = new Schema(selection.columns().columns().subList(0, stored));
    List<RowFilter> inside =
        new ArrayList<>(
            filters.stream()
                .takeWhile(filter -> Arrays.stream(filter.columns()).allMatch(i -> i < stored))
                .toList());
    later = filters.subList(inside.size(), filters.size());
    Selection read = new Selection(columns, selection.filter());
    List<Span> only = moment.only();
    if (only != null) {
      read = read.and(Span.anyOf(only, columns));
      inside.add(0, new InAnySpan(only, columns));
    }
    rows = new ChangeReader(table, read).batches(change, inside, positions);
  }

  @Override
  public @Nullable Batch next(int most) {
    for (Batch read = rows.next(most); read != null; read = rows.next(most)) {
      Batch passed =
          RowFilter.applyAll(
              later,
              read.pick(Batch.range(0, stored))
                  .with(LongVector.repeat(micros, read.size), read.column(stored)));
      if (passed.size > 0) {
        return passed;
      }
    }
    return null;
  }

  @Override
  public long position() {
    return rows.position();
  }

  @Override
  public long rowsRead() {
    return rows.rowsRead();
  }

  @Override
  public long bytesRead() {
    return rows.bytesRead();
  }

  @Override
  public void close() throws IOException {
    rows.close();
  }

  /** It must be exact, so that a row outside an edge is given at neither time. */
  private record InAnySpan(List<Span> spans, Schema schema) implements RowFilter {
    @Override
    public int[] columns() {
      List<Integer> ids = schema.columns().stream().map(Types.NestedField::fieldId).toList();
      return spans.stream().mapToInt(span -> ids.indexOf(span.fieldId())).toArray();
    }

    @Override
    public int select(Batch rows, int[] kept) {
      int count = 0;
      if (spans.size() == 1 && rows.column(0) instanceof LongVector longs && longs.nulls == null) {
        long first = spans.get(0).first();
        long last = spans.get(0).last();
        for (int row = 0; row < rows.size; row++) {
          kept[count] = row;
          count += longs.values[row] >= first && longs.values[row] <= last ? 1 : 0;
        }
        return count;
      }
      for (int row = 0; row < rows.size; row++) {
        boolean inside = false;
        for (int i = 0; i < spans.size() && !inside; i++) {
          Vector values = rows.column(i);
          if (!values.isNull(row)) {
            long value = valueOf(values, row);
            inside = value >= spans.get(i).first() && value <= spans.get(i).last();
          }
        }
        kept[count] = row;
        count += inside ? 1 : 0;
      }
      return count;
    }

    private static long valueOf(Vector values, int row) {
      if (values instanceof LongVector longs) {
        return longs.values[row];
      }
      TimestampData time = (TimestampData) requireNonNull(((ObjectVector) values).values[row]);
      return time.getMillisecond() * 1000 + time.getNanoOfMillisecond() / 1000;
    }
  }
}
