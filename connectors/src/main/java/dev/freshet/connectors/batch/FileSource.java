package dev.freshet.connectors.batch;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.operators.change.Counter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.io.DefaultInputSplitAssigner;
import org.apache.flink.api.common.io.RichInputFormat;
import org.apache.flink.api.common.io.statistics.BaseStatistics;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.io.InputSplit;
import org.apache.flink.core.io.InputSplitAssigner;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/** A bounded Flink table over some {@link FileChange}s. */
@Internal
public record FileSource(
    String name, Table table, Selection selection, List<FileChange> files, Part part)
    implements ScanTableSource, SupportsStatisticReport {
  /** Which rows it gives. */
  public enum Part {
    /** Those of whole files, which may fail the selection's filter. */
    ROWS,
    /** The same, each with its weight as a last column. */
    WEIGHTED,
    /** Those that came and pass the filter. */
    ADDED,
    /** Those that went and pass the filter. */
    REMOVED
  }

  public boolean weighted() {
    return part == Part.WEIGHTED;
  }

  public RowType rowType() {
    return rowType(selection, weighted());
  }

  public static RowType rowType(Selection selection, boolean weighted) {
    List<RowType.RowField> fields =
        new ArrayList<>(FlinkSchemaUtil.convert(selection.columns()).getFields());
    if (weighted) {
      fields.add(new RowType.RowField("$weight", new BigIntType(false)));
    }
    return new RowType(fields);
  }

  @Override
  public ChangelogMode getChangelogMode() {
    return ChangelogMode.insertOnly();
  }

  @Override
  public ScanTableSource.ScanRuntimeProvider getScanRuntimeProvider(
      ScanTableSource.ScanContext context) {
    return InputFormatProvider.of(
        new Format(SerializableTable.copyOf(table), selection, files, part));
  }

  @Override
  public TableStats reportStatistics() {
    return new TableStats(Math.max(1, TableStep.rows(files)));
  }

  @Override
  public DynamicTableSource copy() {
    return this;
  }

  @Override
  public String asSummaryString() {
    return table.name();
  }

  private record Split(int number, FileChange file) implements InputSplit {
    @Override
    public int getSplitNumber() {
      return number;
    }
  }

  private static final class Format extends RichInputFormat<RowData, Split> {
    private final Table table;
    private final Selection selection;
    private final List<FileChange> files;
    private final Part part;
    private transient @Nullable FileRows rows;
    private transient boolean ended;

    Format(Table table, Selection selection, List<FileChange> files, Part part) {
      this.table = table;
      this.selection = selection;
      this.files = files;
      this.part = part;
    }

    @Override
    public Split[] createInputSplits(int atLeast) {
      return IntStream.range(0, files.size())
          .mapToObj(i -> new Split(i, files.get(i)))
          .toArray(Split[]::new);
    }

    @Override
    public InputSplitAssigner getInputSplitAssigner(Split[] splits) {
      return new DefaultInputSplitAssigner(splits);
    }

    @Override
    public void open(Split split) {
      Counter.BYTES_READ.in(getRuntimeContext()).add(split.file().length());
      rows =
          new FileRows(
              table, selection, split.file(), part, Counter.ROWS_READ.in(getRuntimeContext()));
      ended = false;
    }

    @Override
    public boolean reachedEnd() {
      return ended;
    }

    @Override
    public @Nullable RowData nextRecord(RowData reuse) {
      RowData row = requireNonNull(rows).next();
      ended = row == null;
      return row;
    }

    @Override
    public void close() throws IOException {
      if (rows != null) {
        rows.close();
        rows = null;
      }
    }

    @Override
    public void configure(Configuration parameters) {}

    @Override
    public BaseStatistics getStatistics(BaseStatistics cached) {
      return cached;
    }
  }
}
