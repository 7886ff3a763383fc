package dev.freshet.connectors.write;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.commit.Retraction;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.change.Metric;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.route.Route;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.row.SortField;
import dev.freshet.operators.stage.BrokenState;
import dev.freshet.operators.stage.Run;
import dev.freshet.operators.stage.RunOperator;
import dev.freshet.operators.state.OrderedState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/**
 * The last stage of a continuous view: writes the rows that came, and retracts those that went.
 *
 * <p>Its state has an entry for each run of copies in a file: the row, the file's id and the first
 * position, to the number of copies that are left.
 */
@Internal
public final class ViewWriter implements RunOperator {
  /** Describes the writer of a view with the given schema and partitioning. */
  public record Spec(TableAddress view, Schema schema, PartitionSpec partitioning)
      implements RunOperator.Factory {
    /** The way for the query's rows into this stage. */
    public Route entry(int stage, RowType queryType) {
      Route edge = new Route.Edge(stage, 0, layout(queryType));
      return partitioning.isUnpartitioned() ? edge : new PartitionRoute(schema, partitioning, edge);
    }

    /** A partitioned view's rows are spread and ordered by partition, so that its files are few. */
    private Layout layout(RowType type) {
      if (partitioning.isUnpartitioned()) {
        return new Layout(type, List.of(), Layout.WHOLE_ROW, Layout.WHOLE_ROW);
      }
      List<LogicalType> columns = new ArrayList<>(type.getChildren());
      columns.add(new VarBinaryType(VarBinaryType.MAX_LENGTH));
      return new Layout(
          RowType.of(columns.toArray(LogicalType[]::new)),
          List.of(SortField.ascending(type.getFieldCount())),
          1,
          Layout.WHOLE_ROW);
    }

    @Override
    public List<Layout> layouts() {
      return List.of(layout(FlinkSchemaUtil.convert(schema)));
    }

    @Override
    public RunOperator open(Outlet outlet) {
      return new ViewWriter(this, outlet.metrics());
    }

    @Override
    public boolean waitsForCommit() {
      return true;
    }
  }

  private static final long WAITING_BYTES = 4 << 20;

  private final OpenCatalogs catalogs = new OpenCatalogs();
  private final RowCodec codec;
  private final RowCodec retractionCodec;
  private final List<CommitPart> parts = new ArrayList<>();
  private final ViewFiles files;
  private final Retraction.Log retractions;
  private final ByteSink scratch = new ByteSink();

  /** New rows of one partition and one key group, to be written together. */
  private final List<byte[]> waiting = new ArrayList<>();

  private long waitingBytes;
  private @Nullable OrderedState waitingPlaces;

  private final org.apache.flink.metrics.Counter added;
  private final org.apache.flink.metrics.Counter removed;

  private ViewWriter(Spec spec, MetricGroup metrics) {
    added = Metric.ROWS_ADDED.counter(metrics);
    removed = Metric.ROWS_REMOVED.counter(metrics);
    Table view = catalogs.current(spec.view());
    codec = new RowCodec(spec.layouts().get(0));
    retractionCodec = Retraction.codec(spec.schema());
    files = new ViewFiles(view, spec.schema(), spec.partitioning(), true, parts::add);
    retractions = new Retraction.Log(view, parts::add);
  }

  @Override
  public void process(Run run, ChangeBatcher out) {
    OrderedState places = run.state(0);
    for (ChangeCursor changes = run.changes(0); changes.next(); ) {
      (changes.weight() > 0 ? added : removed).inc(Math.abs(changes.weight()));
      if (changes.weight() == 1) {
        hold(changes.row(), places);
      } else if (changes.weight() > 1) {
        writeWaiting();
        remember(
            changes.row(),
            files.write(codec.decode(changes.row()), changes.weight()),
            changes.weight(),
            places);
      } else {
        retract(changes.row(), -changes.weight(), places);
      }
    }
  }

  private void hold(byte[] row, OrderedState places) {
    if (waiting.size() == Batch.TARGET_ROWS
        || waitingBytes > WAITING_BYTES
        || (!waiting.isEmpty() && !codec.arePeers(waiting.get(0), row))) {
      writeWaiting();
    }
    waiting.add(row);
    waitingBytes += row.length;
    waitingPlaces = places;
  }

  private void writeWaiting() {
    if (waiting.isEmpty()) {
      return;
    }
    long position = files.writeTogether(codec.decode(waiting));
    for (byte[] row : waiting) {
      remember(row, position++, 1, requireNonNull(waitingPlaces));
    }
    waiting.clear();
    waitingBytes = 0;
  }

  private void remember(byte[] row, long position, long copies, OrderedState places) {
    places.add(
        scratch.clear().put(row).putFixed(files.fileId(), 8).putVarint(position).toArray(), copies);
  }

  @Override
  public void endGroup(ChangeBatcher out) {
    writeWaiting();
  }

  private void retract(byte[] row, long copies, OrderedState places) {
    retractionCodec.encode(codec.decode(row), scratch.clear());
    byte[] value = scratch.toArray();
    for (long left = copies; left > 0; ) {
      ChangeCursor place = places.scan(row);
      if (!place.next()) {
        throw new BrokenState();
      }
      long taken = Math.min(left, place.weight());
      ByteSource in = new ByteSource(place.row(), row.length);
      retractions.add(
          new Retraction(value, in.getFixed(8), in.getVarint() + place.weight() - taken, taken));
      places.add(place.row(), -taken);
      left -= taken;
    }
  }

  @Override
  public void flush(ChangeBatcher out) {
    writeWaiting();
    files.finishFile();
    retractions.flush();
    parts.forEach(part -> out.accept(part.toRow(), 1));
    parts.clear();
  }

  @Override
  public void close() throws IOException {
    try (catalogs) {
      files.close();
    }
  }
}
