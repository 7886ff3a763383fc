package dev.freshet.connectors.batch;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.diff.ChangeReader;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.parquet.Positions;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchRow;
import java.io.Serializable;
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
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/** Some {@link FileChange}s to read. It is also a bounded table for Flink's own operators. */
@Internal
public record FileSource(
    String name,
    Table table,
    Selection selection,
    List<FileChange> files,
    Part part,
    boolean isReadOften)
    implements ScanTableSource, SupportsStatisticReport, Serializable {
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

  /** The same, for tasks in other processes. */
  FileSource portable() {
    return new FileSource(
        name, SerializableTable.copyOf(table), selection, files, part, isReadOften);
  }

  FileSource pruned(Expression more) {
    return new FileSource(name, table, selection.and(more), files, part, isReadOften);
  }

  ChangeReader newReader() {
    return new ChangeReader(table, selection, isReadOften);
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
    return InputFormatProvider.of(new Format(portable()));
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
    private final FileSource source;
    private transient @Nullable FileBatches batches;
    private transient @Nullable Batch batch;
    private transient int next;
    private transient @Nullable BatchRow row;

    Format(FileSource source) {
      this.source = source;
    }

    @Override
    public Split[] createInputSplits(int atLeast) {
      return IntStream.range(0, source.files.size())
          .mapToObj(i -> new Split(i, source.files.get(i)))
          .toArray(Split[]::new);
    }

    @Override
    public InputSplitAssigner getInputSplitAssigner(Split[] splits) {
      return new DefaultInputSplitAssigner(splits);
    }

    @Override
    public void open(Split split) {
      batches =
          new FileBatches(
              source,
              source.newReader(),
              split.file(),
              Positions.ALL,
              List.of(),
              getRuntimeContext());
      row = new BatchRow(source.rowType());
      advance();
    }

    private void advance() {
      batch = requireNonNull(batches).next();
      next = 0;
    }

    @Override
    public boolean reachedEnd() {
      if (batch != null && next == batch.size) {
        advance();
      }
      return batch == null;
    }

    @Override
    public RowData nextRecord(RowData reuse) {
      return requireNonNull(row).at(requireNonNull(batch), next++);
    }

    @Override
    public void close() {
      if (batches != null) {
        batches.close();
        batches = null;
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
