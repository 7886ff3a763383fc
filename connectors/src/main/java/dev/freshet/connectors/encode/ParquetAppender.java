package dev.freshet.connectors.encode;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.Vector;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.ParquetCodecFactory;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ParquetProperties;
import org.apache.iceberg.shaded.org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.PositionOutputStream;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/**
 * Writes an Iceberg data file in Parquet, a column of a batch at a time. Only the pages' contents
 * are encoded here: Parquet's own classes make the page headers, indexes and footer, and Iceberg's
 * make the file's schema and metrics.
 */
@Internal
public final class ParquetAppender implements FileAppender<RowData> {
  private static final int GATHERED_ROWS = 1024;
  private static final int GATHERED_BYTES = 1 << 20;

  private final OutputFile output;
  private final Schema schema;
  private final MessageType message;
  private final ParquetSettings settings;
  private final MetricsConfig metricsConfig;
  private final ParquetColumn[] columns;
  private final BatchBuilder gathered;
  private final CompressionCodecFactory.BytesInputCompressor compressor;

  /** Opened with the first row group, since an object store's stream holds a large buffer. */
  private @Nullable ParquetFileWriter file;

  private @Nullable RowGroup group;
  private long writtenBytes;

  private final class RowGroup {
    final ColumnChunkPageWriteStore store =
        new ColumnChunkPageWriteStore(
            compressor,
            message,
            HeapByteBufferAllocator.getInstance(),
            ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH);
    final ChunkWriter[] chunks =
        Arrays.stream(columns)
            .map(column -> column.newChunk(settings, store))
            .toArray(ChunkWriter[]::new);
    long rows;
    long bytes;
    long memory;
  }

  public ParquetAppender(
      OutputFile output, Schema schema, ParquetSettings settings, MetricsConfig metricsConfig) {
    this.output = output;
    this.schema = schema;
    this.settings = settings;
    this.metricsConfig = metricsConfig;
    message = ParquetSchemaUtil.convert(schema, "table");
    RowType type = FlinkSchemaUtil.convert(schema);
    List<ColumnDescriptor> descriptors = message.getColumns();
    columns = new ParquetColumn[descriptors.size()];
    Arrays.setAll(
        columns,
        i -> new ParquetColumn(schema.columns().get(i), type.getTypeAt(i), descriptors.get(i)));
    gathered = new BatchBuilder(type);
    compressor =
        settings.codec() == CompressionCodecName.ZSTD
            ? new ZstdCompressor(settings.zstdLevel())
            : new ParquetCodecFactory(new Configuration(false), 0).getCompressor(settings.codec());
  }

  @Override
  public void add(RowData row) {
    gathered.add(row);
    if (gathered.size() == GATHERED_ROWS || gathered.bytes() > GATHERED_BYTES) {
      writeGathered();
    }
  }

  /** The batch may have more columns than the file. */
  public void add(Batch rows) {
    writeGathered();
    write(rows);
  }

  private void writeGathered() {
    if (gathered.size() > 0) {
      write(gathered.build());
    }
  }

  /** Writes in steps that are small beside a page and a row group, however long the values are. */
  private void write(Batch rows) {
    long[] bytes = new long[columns.length];
    Arrays.setAll(bytes, i -> columns[i].plainBytes(rows.column(i)));
    if (rows.size > settings.pageRows()
        || (rows.size > 1
            && (Arrays.stream(bytes).sum() > settings.rowGroupBytes() / 4
                || Arrays.stream(bytes).max().orElse(0) > settings.pageBytes() / 2))) {
      write(rows.slice(0, rows.size / 2));
      write(rows.slice(rows.size / 2, rows.size));
    } else if (rows.size > 0) {
      try {
        writeStep(rows, bytes);
      } catch (IOException e) {
        throw failure(e);
      }
    }
  }

  private void writeStep(Batch rows, long[] bytes) throws IOException {
    if (group == null) {
      group = new RowGroup();
    }
    group.rows += rows.size;
    group.bytes = 0;
    group.memory = 0;
    for (int i = 0; i < columns.length; i++) {
      ChunkWriter chunk = group.chunks[i];
      columns[i].write(rows.column(i), bytes[i], chunk);
      group.bytes += chunk.bytes();
      group.memory += chunk.memory();
    }
    if (group.bytes >= settings.rowGroupBytes()) {
      finishRowGroup();
    }
  }

  /** What {@link #finishRowGroup} would free. */
  public long memory() {
    return group == null ? 0 : group.memory;
  }

  public void finishRowGroup() {
    RowGroup finished = group;
    if (finished == null) {
      return;
    }
    group = null;
    try (ColumnChunkPageWriteStore store = finished.store) {
      for (ChunkWriter chunk : finished.chunks) {
        chunk.finish();
      }
      ParquetFileWriter out = file();
      out.startBlock(finished.rows);
      store.flushToFileWriter(out);
      out.endBlock();
      writtenBytes = out.getPos();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private ParquetFileWriter file() throws IOException {
    if (file == null) {
      file =
          new ParquetFileWriter(
              new Target(output),
              message,
              ParquetFileWriter.Mode.CREATE,
              settings.rowGroupBytes(),
              0,
              ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
              Integer.MAX_VALUE,
              ParquetProperties.DEFAULT_PAGE_WRITE_CHECKSUM_ENABLED);
      file.start();
    }
    return file;
  }

  private UncheckedIOException failure(IOException cause) {
    return new UncheckedIOException(
        "Cannot write " + output.location() + ": " + cause.getMessage(), cause);
  }

  @Override
  public long length() {
    return writtenBytes + (group == null ? 0 : group.bytes);
  }

  @Override
  public void close() throws IOException {
    writeGathered();
    finishRowGroup();
    ParquetFileWriter out = file();
    out.end(Map.of("iceberg.schema", SchemaParser.toJson(schema)));
    writtenBytes = out.getPos();
    compressor.release();
  }

  /** Lets go of a file that will not be finished. The caller deletes what was written of it. */
  public void abort() throws IOException {
    group = null;
    compressor.release();
    if (file != null) {
      file.close();
    }
  }

  @Override
  public Metrics metrics() {
    return ParquetUtil.footerMetrics(
        requireNonNull(file).getFooter(),
        Arrays.stream(columns).flatMap(ParquetColumn::metrics),
        metricsConfig);
  }

  @Override
  public List<Long> splitOffsets() {
    return ParquetUtil.getSplitOffsets(requireNonNull(file).getFooter());
  }

  /** Iceberg's own adapter from its files to Parquet's is not public. */
  private record Target(OutputFile output)
      implements org.apache.iceberg.shaded.org.apache.parquet.io.OutputFile {
    @Override
    public PositionOutputStream create(long blockSize) {
      return adapt(output.create());
    }

    @Override
    public PositionOutputStream createOrOverwrite(long blockSize) {
      return adapt(output.createOrOverwrite());
    }

    private static PositionOutputStream adapt(org.apache.iceberg.io.PositionOutputStream out) {
      return new DelegatingPositionOutputStream(out) {
        @Override
        public long getPos() throws IOException {
          return out.getPos();
        }
      };
    }

    @Override
    public boolean supportsBlockSize() {
      return false;
    }

    @Override
    public long defaultBlockSize() {
      return 0;
    }
  }

  /** What a column's values take if they are copied out of their dictionary. */
  public static long plainBytes(Vector column) {
    return PlainEncoder.Strings.size(column);
  }
}
