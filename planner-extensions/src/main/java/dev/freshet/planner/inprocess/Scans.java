package dev.freshet.planner.inprocess;

import dev.freshet.connectors.batch.FileRows;
import dev.freshet.connectors.batch.FileSource;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.operators.change.Counter;
import dev.freshet.planner.refresh.Leaf;
import dev.freshet.planner.refresh.Scan;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Reads the wanted rows of {@link Scan}s, several files at a time. */
final class Scans {
  /** Not Iceberg's workers: a long scan would hold up every commit in this process. */
  private static final ExecutorService READERS =
      Executors.newFixedThreadPool(
          Runtime.getRuntime().availableProcessors(), new ExecutorThreadFactory("freshet-scan"));

  private record Wanted(Leaf leaf, Keys keys) {}

  private record Piece(FileChange file, FileSource.Part part) {}

  private record Read(List<GenericRowData> rows, long rowsRead) {}

  private final RuntimeContext context;
  private final Budget budget;

  /** A table has mostly the same files before a step and after it. */
  private final Map<Wanted, Map<Piece, List<GenericRowData>>> known = new HashMap<>();

  Scans(RuntimeContext context, Budget budget) {
    this.context = context;
    this.budget = budget;
  }

  List<GenericRowData> rows(Scan scan, Keys keys) {
    Map<Piece, List<GenericRowData>> pieces =
        known.computeIfAbsent(new Wanted(scan.leaf(), keys), unused -> new HashMap<>());
    List<GenericRowData> rows = new ArrayList<>();
    for (FileSource source : scan.sources(keys.pruning(scan.leaf().selection().columns()))) {
      readMissing(source, keys, pieces);
      List<GenericRowData> own = new ArrayList<>();
      source.files().forEach(file -> own.addAll(pieces.get(new Piece(file, source.part()))));
      if (source.part() == FileSource.Part.REMOVED) {
        rows = without(rows, own, source.rowType());
      } else {
        rows.addAll(own);
      }
    }
    return rows;
  }

  private static List<GenericRowData> without(
      List<GenericRowData> rows, List<GenericRowData> removed, RowType type) {
    KeyBytes bytes = new KeyBytes(type, IntStream.range(0, type.getFieldCount()).boxed().toList());
    Map<ByteBuffer, Integer> copies = new HashMap<>();
    removed.forEach(row -> copies.merge(bytes.of(row), 1, Integer::sum));
    List<GenericRowData> left = new ArrayList<>();
    for (GenericRowData row : rows) {
      if (copies.merge(bytes.of(row), -1, Integer::sum) < 0) {
        left.add(row);
      }
    }
    return left;
  }

  private void readMissing(FileSource source, Keys keys, Map<Piece, List<GenericRowData>> pieces) {
    List<FileChange> files =
        source.files().stream()
            .distinct()
            .filter(file -> !pieces.containsKey(new Piece(file, source.part())))
            .toList();
    budget.read(TableStep.rows(files), keys.isAll() && !source.weighted());
    List<CompletableFuture<Read>> reads =
        files.stream().map(unused -> new CompletableFuture<Read>()).toList();
    try {
      for (int i = 0; i < files.size(); i++) {
        FileChange file = files.get(i);
        CompletableFuture<Read> read = reads.get(i);
        CompletableFuture<?> unused =
            read.completeAsync(() -> read(source, file, keys, read), READERS);
      }
      for (int i = 0; i < files.size(); i++) {
        Read read = reads.get(i).get();
        pieces.put(new Piece(files.get(i), source.part()), read.rows());
        Counter.ROWS_READ.in(context).add(read.rowsRead());
        Counter.BYTES_READ.in(context).add(files.get(i).length());
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause
          ? cause
          : new CompletionException(e.getCause());
    } catch (InterruptedException e) {
      throw StatementException.cancelled();
    } finally {
      reads.forEach(read -> read.cancel(false));
    }
  }

  private Read read(FileSource source, FileChange file, Keys keys, Future<?> result) {
    Predicate<RowData> wanted = keys.test(source.rowType());
    List<Keeper> columns = Keeper.of(source.rowType(), budget);
    List<GenericRowData> kept = new ArrayList<>();
    LongCounter rowsRead = new LongCounter();
    try (FileRows rows =
        new FileRows(source.table(), source.selection(), file, source.part(), rowsRead)) {
      for (RowData row = rows.next(); row != null && !result.isDone(); row = rows.next()) {
        if (wanted.test(row)) {
          GenericRowData copy = budget.newRow(columns.size());
          for (int i = 0; i < columns.size(); i++) {
            copy.setField(i, columns.get(i).from(row));
          }
          kept.add(copy);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Read(kept, rowsRead.getLocalValuePrimitive());
  }
}
