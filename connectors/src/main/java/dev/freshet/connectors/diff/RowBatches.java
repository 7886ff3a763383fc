package dev.freshet.connectors.diff;

import dev.freshet.connectors.parquet.Positions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.RowFilter;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;

/** Batches copied from Iceberg's row reader, which reads every format and every type. */
final class RowBatches implements ChangedBatches {
  private final String location;
  private final long bytes;
  private final ChangedRows rows;
  private final BatchBuilder builder;
  private final int positionColumn;
  private final List<RowFilter> filters;
  private final long end;
  private long position;
  private long rowsRead;
  private boolean ended;

  RowBatches(
      FileChange change,
      Supplier<ChangedRows> opener,
      RowType type,
      int positionColumn,
      List<RowFilter> filters,
      Positions positions) {
    this.location = change.location();
    this.bytes = change.length();
    this.rows = reading(location, opener);
    this.builder = new BatchBuilder(type);
    this.positionColumn = positionColumn;
    this.filters = filters;
    this.position = positions.first();
    this.end = positions.end();
  }

  @Override
  public @Nullable Batch next(int most) {
    while (!ended) {
      Batch batch = reading(location, () -> unfiltered(most));
      for (int i = 0; i < filters.size() && batch.size > 0; i++) {
        batch = filters.get(i).apply(batch);
      }
      if (batch.size > 0) {
        return batch;
      }
    }
    return null;
  }

  /** Iceberg's errors seldom name the file. They may be passing ones, so the cause is kept. */
  private static <T> T reading(String location, Supplier<T> read) {
    try {
      return read.get();
    } catch (NotFoundException e) {
      throw e;
    } catch (RuntimeException e) {
      throw new IllegalStateException("cannot read file " + location + ": " + e.getMessage(), e);
    }
  }

  private Batch unfiltered(int most) {
    long[] weights = new long[most];
    while (!ended && builder.size() < weights.length && !builder.seemsLarge()) {
      ended = !rows.next() || rows.row().getLong(positionColumn) >= end;
      if (!ended && rows.row().getLong(positionColumn) >= position) {
        position = rows.row().getLong(positionColumn) + 1;
        weights[builder.size()] = rows.weight();
        builder.add(rows.row());
      }
    }
    Batch batch = builder.build();
    rowsRead += batch.size;
    return batch.with(new LongVector(weights, batch.size, null));
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public long rowsRead() {
    return rowsRead;
  }

  @Override
  public long bytesRead() {
    return bytes;
  }

  @Override
  public void close() throws IOException {
    rows.close();
  }
}
