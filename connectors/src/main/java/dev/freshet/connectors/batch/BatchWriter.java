package dev.freshet.connectors.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.commit.Retraction;
import dev.freshet.connectors.commit.TableChange;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.write.PartitionedFiles;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.BatchBuilder;
import dev.freshet.operators.batch.BatchRow;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.VectorBuilder;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Evaluator;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.RowDataWrapper;
import org.jspecify.annotations.Nullable;

/**
 * Writes a refresh's changes to files, and commits nothing: the parts go back in the job's result,
 * so a job that dies leaves the view as it was.
 */
@Internal
public final class BatchWriter extends WeightedSink {
  private static final String PARTS = "freshet.commit-parts";

  private static final String PART_FILES = "freshet.commit-part-files";

  /** All tasks' accumulators travel in one message, whose size Flink limits. */
  private static final long INLINE_CHARACTERS = 32 << 10;

  private static final long NETTING_BYTES = 48 << 20;
  private static final long GATHERED_BYTES = 1 << 20;

  /** Rows with nested values, whose size a builder does not know, are gathered a few at a time. */
  private static final int GATHERED_NESTED_ROWS = 32;

  private final Table table;
  private final Expression kept;
  private final boolean nets;

  private transient ListAccumulator<String> parts;
  private transient Retraction.Log retractions;
  private transient RowCodec codec;
  private transient RowDataWrapper wrapper;
  private transient Evaluator keeps;
  private transient ByteSink encoded;
  private transient RowType type;
  private transient BatchRow cursor;
  private transient BatchBuilder gathered;
  private transient VectorBuilder gatheredWeights;
  private transient int gatheredRows;
  private transient PartitionedFiles files;

  private transient NettedRows netted;
  private transient boolean isFinished;
  private transient @Nullable WrittenChange witness;

  /**
   * Rows that fail {@code kept} are left out. If it {@code nets}, changes that meet in memory
   * cancel.
   */
  public BatchWriter(Table table, Expression kept, boolean nets) {
    this.nets = nets;
    this.table = SerializableTable.copyOf(table);
    this.kept = kept;
  }

  /**
   * Unless it is sent to a task, it also gives the witness what it writes. It must be one that
   * nets.
   */
  public BatchWriter seenBy(WrittenChange change) {
    witness = change;
    return this;
  }

  /** Takes the parts out of a run's result, and removes the files that they came in. */
  public static List<CommitPart> parts(Table table, Map<String, Object> accumulators)
      throws IOException {
    List<Object> all = new ArrayList<>((List<?>) accumulators.getOrDefault(PARTS, List.of()));
    for (Object file : (List<?>) accumulators.getOrDefault(PART_FILES, List.of())) {
      try (InputStream in = table.io().newInputFile((String) file).newStream()) {
        all.addAll(new String(in.readAllBytes(), UTF_8).lines().toList());
      }
      table.io().deleteFile((String) file);
    }
    return all.stream().map(json -> Json.read((String) json, CommitPart.class)).toList();
  }

  @Override
  public void open(RuntimeContext context) {
    super.open(context);
    parts = new ListAccumulator<>();
    Schema schema = table.schema();
    retractions = new Retraction.Log(table, this::add);
    codec = Retraction.codec(schema);
    type = FlinkSchemaUtil.convert(schema);
    wrapper = new RowDataWrapper(type, schema.asStruct());
    keeps = new Evaluator(schema.asStruct(), kept);
    encoded = new ByteSink();
    cursor = new BatchRow(type);
    gathered = new BatchBuilder(type);
    gatheredWeights = new VectorBuilder(new BigIntType());
    gatheredRows =
        schema.columns().stream().anyMatch(column -> column.type().isNestedType())
            ? GATHERED_NESTED_ROWS
            : Batch.TARGET_ROWS;
    files = new PartitionedFiles(table, this::add);
    netted = new NettedRows(type);
  }

  private void add(CommitPart part) {
    parts.add(Json.write(part));
  }

  @Override
  public void accept(RowData row) {
    gathered.add(row);
    gatheredWeights.addLong(weightOf(row));
    if (gathered.size() == gatheredRows || gathered.bytes() > GATHERED_BYTES) {
      acceptGathered();
    }
  }

  /** Takes a row whose place is known. */
  public void retract(Retraction row) {
    retractions.add(row);
  }

  private void acceptGathered() {
    accept(gathered.build().with(gatheredWeights.build()));
  }

  @Override
  public void accept(Batch given) {
    Batch all = given.width() > type.getFieldCount() + 1 ? unplaced(given) : given;
    Batch rows = kept.op() == Expression.Operation.TRUE || all.size == 0 ? all : keptOf(all);
    if (rows.size == 0) {
      return;
    } else if (!nets) {
      write(rows);
      return;
    }
    netted.add(rows);
    if (netted.bytes() > NETTING_BYTES) {
      netted.drain(this::write);
    }
  }

  /**
   * Retracts the rows that have a file and a position before their weight, and gives the others.
   */
  private Batch unplaced(Batch rows) {
    int width = type.getFieldCount();
    BytesVector file = (BytesVector) rows.column(width);
    long[] positions = ((LongVector) rows.column(width + 1)).values;
    Map<Integer, Long> ids = new HashMap<>();
    int[] others = new int[rows.size];
    int count = 0;
    for (int row = 0; row < rows.size; row++) {
      if (file.isNull(row)) {
        others[count++] = row;
      } else {
        long id =
            ids.computeIfAbsent(
                file.codes[row],
                code -> Retraction.idOf(new String(file.dictionary.copyOf(code), UTF_8)));
        retract(Retraction.at(id, positions[row]));
        count(-1);
      }
    }
    return rows.pick(Batch.range(0, width)).with(rows.column(width + 2)).keep(others, count);
  }

  private Batch keptOf(Batch rows) {
    int[] passed = new int[rows.size];
    int count = 0;
    for (int row = 0; row < rows.size; row++) {
      if (keeps.eval(wrapper.wrap(cursor.at(rows, row)))) {
        passed[count++] = row;
      }
    }
    return rows.keep(passed, count);
  }

  /**
   * Retracts the rows of negative weight, and writes as many copies of the others as they weigh.
   */
  private void write(Batch rows) {
    count(rows);
    if (witness != null) {
      witness.add(rows);
    }
    long[] weights = rows.weights();
    if (Arrays.stream(weights, 0, rows.size).allMatch(weight -> weight == 1)) {
      files.write(rows);
      return;
    }
    RowCodec.BatchEncoder encoder = codec.encoder(codec.arrange(rows));
    for (int row = 0; row < rows.size; row++) {
      if (weights[row] < 0) {
        encoder.encode(row, encoded.clear());
        retractions.add(new Retraction(encoded.toArray(), Retraction.UNPLACED, 0, -weights[row]));
      }
    }
    NettedRows.forEachCopy(rows, files::write);
  }

  @Override
  public void finish(RuntimeContext context) {
    acceptGathered();
    netted.drain(this::write);
    files.finish();
    retractions.flush();
    // Only now, since a heartbeat may serialize an accumulator while it grows.
    if (parts.getLocalValue().stream().mapToLong(String::length).sum() <= INLINE_CHARACTERS) {
      context.addAccumulator(PARTS, parts);
    } else {
      ListAccumulator<String> file = new ListAccumulator<>();
      file.add(writeParts());
      context.addAccumulator(PART_FILES, file);
    }
    isFinished = true;
  }

  private String writeParts() {
    String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parts");
    try (OutputStream out = table.io().newOutputFile(location).create()) {
      out.write(String.join("\n", parts.getLocalValue()).getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return location;
  }

  @Override
  public void close() {
    if (files != null) {
      files.close();
      if (!isFinished) {
        TableChange.discard(
            table,
            parts.getLocalValue().stream().map(json -> Json.read(json, CommitPart.class)).toList());
      }
    }
  }
}
