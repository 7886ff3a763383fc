package dev.freshet.connectors.parquet;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.batch.VectorBuilder;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.shaded.org.apache.parquet.format.ColumnChunk;
import org.apache.iceberg.shaded.org.apache.parquet.format.RowGroup;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Reads some row groups of a file as batches: the given columns, then the weight.
 *
 * <p>In each row group, pruning and deletes leave a bitmap of candidates. Each filter's columns are
 * decoded for the candidates that are left, and the other columns only for those that pass all.
 */
@Internal
public final class ParquetScan implements Closeable {
  private final ParquetFile source;
  private final Request request;
  private final Pruning pruning;
  private final RowWeights weights;
  private final List<LogicalType> types = new ArrayList<>();
  private final Map<Integer, Optional<StoredColumn>> stored = new HashMap<>();
  private final Column[] columns;
  private final int[][] filterColumns;
  private final FileBytes file;
  private final Decompressor decompressor = new Decompressor();

  private final Map<Integer, ColumnReader> readers = new HashMap<>();
  private int group = -1;
  private int groupStart;
  private int groupEnd;
  private int batchRows;
  private BitSet candidates = new BitSet();

  /** The next candidate, or -1 if the row group has no more. */
  private int next = -1;

  /** Where the run of adjacent candidates that was last taken from ends. */
  private int runEnd;

  private final int[] tested = new int[Batch.TARGET_ROWS];
  private final int[] kept = new int[Batch.TARGET_ROWS];
  private final int[] passed = new int[Batch.TARGET_ROWS];
  private long position;
  private long rowsRead;

  /**
   * What to read.
   *
   * @param start with {@code length}, the bytes whose row groups are read
   * @param filters applied in turn
   */
  public record Request(
      long start, long length, Pruning pruning, List<RowFilter> filters, Positions positions) {
    public Request withFilters(List<RowFilter> others) {
      return new Request(start, length, pruning, others, positions);
    }
  }

  /** Gives one column for rows of the current row group. */
  private interface Column {
    Vector read(int[] rows, int count);
  }

  /** The file must be one that {@link ParquetFile#decodes} the columns. */
  public ParquetScan(ParquetFile source, Schema schema, RowWeights weights, Request request) {
    this.source = source;
    List<Types.NestedField> fields = schema.columns();
    this.weights = weights;
    this.request = request;
    pruning = request.pruning.and(schema, request.filters);
    position = request.positions.first();
    columns = new Column[fields.size() + 1];
    for (int i = 0; i < fields.size(); i++) {
      types.add(FlinkSchemaUtil.convert(fields.get(i).type()));
      columns[i] = columnOf(fields.get(i), types.get(i));
    }
    types.add(new BigIntType());
    columns[fields.size()] = (rows, count) -> weights.of(groupStart, rows, count);
    filterColumns = request.filters.stream().map(RowFilter::columns).toArray(int[][]::new);
    file = source.open();
  }

  private Column columnOf(Types.NestedField field, LogicalType type) {
    if (field.fieldId() == MetadataColumns.ROW_POSITION.fieldId()) {
      return this::positions;
    }
    StoredColumn column = stored(field.fieldId(), field.type());
    if (column != null) {
      return (rows, count) -> file.decoding(() -> reader(column).read(rows, count));
    }
    VectorBuilder one = new VectorBuilder(type);
    one.add(source.constant(field));
    Vector value = one.build(true);
    int[] zeros = new int[Batch.TARGET_ROWS];
    return (rows, count) -> value.take(zeros, count);
  }

  private Vector positions(int[] rows, int count) {
    long[] positions = new long[count];
    for (int i = 0; i < count; i++) {
      positions[i] = (long) groupStart + rows[i];
    }
    return new LongVector(positions, count, null);
  }

  private @Nullable StoredColumn stored(int fieldId, Type type) {
    return stored
        .computeIfAbsent(fieldId, id -> Optional.ofNullable(source.stored(id, type)))
        .orElse(null);
  }

  private ColumnReader reader(StoredColumn column) {
    return readers.computeIfAbsent(
        column.leaf(),
        unused ->
            new ColumnReader(
                file,
                decompressor,
                source.footer.metadata.row_groups.get(group),
                column,
                source.keptPages(column)));
  }

  /** The next rows, or null at the end. {@code most} is from one to {@link Batch#TARGET_ROWS}. */
  public @Nullable Batch next(int most) {
    while (next >= 0 || file.decoding(this::nextGroup)) {
      Batch batch = nextInGroup(Math.min(most, batchRows));
      if (batch != null) {
        return batch;
      }
    }
    return null;
  }

  /** Every row before this position was returned or is not wanted. */
  public long position() {
    return position;
  }

  /** The candidates so far, whether or not they passed the filters. */
  public long rowsRead() {
    return rowsRead;
  }

  private boolean nextGroup() {
    List<RowGroup> groups = source.footer.metadata.row_groups;
    if (group < 0 && file.isRemote()) {
      file.expect(wantedRanges(), stored.size());
    }
    while (next < 0 && group + 1 < groups.size()) {
      RowGroup current = groups.get(++group);
      readers.clear();
      groupStart = groupEnd;
      groupEnd += (int) current.num_rows;
      if (isWanted(current, groupStart, groupEnd)) {
        file.skipTo(Footer.startOf(current.columns.get(0).meta_data));
        batchRows =
            Batch.rowsFor(
                current.num_rows,
                stored.values().stream()
                    .flatMap(Optional::stream)
                    .mapToLong(
                        column ->
                            current.columns.get(column.leaf()).meta_data.total_uncompressed_size)
                    .sum());
        findCandidates();
      }
    }
    return next >= 0;
  }

  /** Fetches what a scan like this one needs, if that is little. Its file then holds it. */
  public void fetchEarly() throws IOException {
    if (file.isRemote()) {
      file.holdIfSmall(file.decoding(this::wantedRanges));
    }
  }

  /** The columns, with their page indexes, of the row groups that are not yet ruled out. */
  private List<Prefetch.Range> wantedRanges() {
    List<StoredColumn> wanted = stored.values().stream().flatMap(Optional::stream).toList();
    List<Prefetch.Range> ranges = new ArrayList<>();
    int end = 0;
    for (RowGroup each : source.footer.metadata.row_groups) {
      int start = end;
      end += (int) each.num_rows;
      if (isWanted(each, start, end)
          && pruning.statisticsAllow(
              chunksOf(column -> new ColumnReader(file, decompressor, each, column, null)))
          && hasChanges(start, end)) {
        for (StoredColumn column : wanted) {
          ColumnChunk chunk = each.columns.get(column.leaf());
          add(Footer.startOf(chunk.meta_data), chunk.meta_data.total_compressed_size, ranges);
          add(chunk.offset_index_offset, chunk.offset_index_length, ranges);
          add(chunk.column_index_offset, chunk.column_index_length, ranges);
        }
      }
    }
    return ranges;
  }

  private void add(long start, long size, List<Prefetch.Range> ranges) {
    if (size > 0) {
      file.requireRange(start, size);
      ranges.add(new Prefetch.Range(start, start + size));
    }
  }

  private boolean hasChanges(int start, int end) {
    BitSet rows = new BitSet();
    rows.set(0, end - start);
    weights.keepChanged(rows, start);
    return !rows.isEmpty();
  }

  private Pruning.Chunks chunksOf(Function<StoredColumn, ColumnReader> reader) {
    Map<Integer, ChunkSummary> summaries = new HashMap<>();
    return predicate -> {
      StoredColumn column = stored(predicate.fieldId, predicate.type);
      return column == null
          ? null
          : summaries.computeIfAbsent(
              column.leaf(), unused -> new ChunkSummary(file, source.footer, reader.apply(column)));
    };
  }

  private boolean isWanted(RowGroup current, int start, int end) {
    return end > Math.max(start, position) && start < request.positions.end() && isInRange(current);
  }

  private boolean isInRange(RowGroup current) {
    long middle = Footer.middleOf(current);
    // A row group outside the file would be in no range, and its rows would go unnoticed.
    file.requireRange(middle, 1);
    return middle >= request.start && middle - request.start < request.length;
  }

  private void findCandidates() {
    candidates = pruning.candidates(chunksOf(this::reader), groupEnd - groupStart);
    if (request.positions.end() < groupEnd) {
      candidates.clear((int) request.positions.end() - groupStart, groupEnd - groupStart);
    }
    weights.keepChanged(candidates, groupStart);
    runEnd = 0;
    next = candidates.nextSetBit((int) Math.max(0, position - groupStart));
  }

  /** Tests candidates until half a batch has passed, so that a strict filter gives few batches. */
  private @Nullable Batch nextInGroup(int most) {
    List<@Nullable Vector[]> parts = new ArrayList<>();
    int size = 0;
    while (next >= 0 && 2 * size < most) {
      @Nullable Vector[] decoded = new Vector[columns.length];
      int count = filter(takeCandidates(most - size), decoded);
      if (count > 0) {
        System.arraycopy(tested, 0, passed, size, count);
        size += count;
        parts.add(decoded);
      }
    }
    if (size == 0) {
      return null;
    }
    Vector[] vectors = new Vector[columns.length];
    for (int i = 0; i < vectors.length; i++) {
      if (parts.get(0)[i] == null) {
        vectors[i] = columns[i].read(passed, size);
      } else {
        List<Vector> pieces = new ArrayList<>(parts.size());
        for (@Nullable Vector[] part : parts) {
          pieces.add(requireNonNull(part[i]));
        }
        vectors[i] = Vectors.concat(pieces, types.get(i));
      }
    }
    return new Batch(size, vectors);
  }

  /** Moves up to that many candidates to {@link #tested}. */
  private int takeCandidates(int most) {
    int count = 0;
    while (next >= 0 && count < most) {
      if (next >= runEnd) {
        runEnd = candidates.nextClearBit(next);
      }
      int taken = Math.min(most - count, runEnd - next);
      int offset = next - count;
      for (int i = count; i < count + taken; i++) {
        tested[i] = offset + i;
      }
      count += taken;
      next = candidates.nextSetBit(next + taken);
    }
    position = groupStart + tested[count - 1] + 1L;
    rowsRead += count;
    return count;
  }

  /** Leaves the rows that pass in {@link #tested}, and the filters' columns for those rows. */
  private int filter(int candidateCount, @Nullable Vector[] decoded) {
    int count = candidateCount;
    for (int f = 0; f < filterColumns.length && count > 0; f++) {
      Vector[] inputs = new Vector[filterColumns[f].length];
      for (int i = 0; i < inputs.length; i++) {
        int column = filterColumns[f][i];
        Vector known = decoded[column];
        inputs[i] = known != null ? known : columns[column].read(tested, count);
        decoded[column] = inputs[i];
      }
      int left = request.filters.get(f).select(new Batch(count, inputs), kept);
      if (left > 0 && left < count) {
        for (int i = 0; i < left; i++) {
          tested[i] = tested[kept[i]];
        }
        for (int i = 0; i < decoded.length; i++) {
          Vector vector = decoded[i];
          decoded[i] = vector == null ? null : vector.take(kept, left);
        }
      }
      count = left;
    }
    return count;
  }

  @Override
  public void close() throws IOException {
    decompressor.close();
    file.close();
  }
}
