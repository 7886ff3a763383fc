package dev.freshet.connectors.batch;

import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.diff.SoughtRows;
import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.batch.RowFilter;
import dev.freshet.operators.engine.Source;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/** Files of Iceberg tables as the {@link Source} of a plan's scan. */
@Internal
public final class FileSplits {
  private FileSplits() {}

  /**
   * For the local driver: the keys that a run has found pick the files, and perhaps an index. The
   * budget is told how many rows those hold, and may throw.
   */
  public static Source late(
      TableStep step,
      TableStep.Side side,
      Selection selection,
      Expression pruning,
      LongConsumer budget) {
    return filters -> {
      PendingChange pending = side == TableStep.Side.BEFORE ? null : step.pending();
      if (pending != null && side == TableStep.Side.CHANGES) {
        return pending.changes(selection.columns());
      }
      Expression keys = KeyPruning.of(filters, selection.columns(), !step.isFromNothing());
      List<Source.Split> splits = of(step.sources(side, selection, Expressions.and(pruning, keys)));
      budget.accept(splits.stream().mapToLong(Source.Split::rows).sum());
      if (pending != null) {
        return pending.appliedTo(splits, selection.columns());
      } else if (side == TableStep.Side.CHANGES
          || step.isFromNothing()
          || selection.window().rolls()
          || filters.all().isEmpty()) {
        return splits;
      }
      WatchedLookup lookup = new WatchedLookup(selection.columns(), filters);
      step.remember(lookup);
      return splits.stream().map(lookup::watch).toList();
    };
  }

  /** For the bounded driver: the files are fixed, and the keys prune within them. */
  public static Source fixed(List<FileSource> sources) {
    List<FileSource> portable = sources.stream().map(FileSource::portable).toList();
    return filters ->
        of(
            portable.stream()
                .map(each -> each.pruned(KeyPruning.of(filters, each.selection().columns(), false)))
                .toList());
  }

  private static List<Source.Split> of(List<FileSource> sources) {
    if (sources.stream().anyMatch(source -> source.part() == FileSource.Part.REMOVED)) {
      return List.of(new Difference(sources));
    }
    return sources.stream()
        .flatMap(
            source ->
                source.files().stream().<Source.Split>map(file -> new FileSplit(source, file)))
        .toList();
  }

  /**
   * A lookup in an index that has rows which its table has lost. The filters come after the
   * subtraction, since an expression must not fail on such a row.
   */
  private record Difference(List<FileSource> sources) implements Source.Split {
    @Override
    public long rows() {
      return sources.stream().mapToLong(source -> TableStep.rows(source.files())).sum();
    }

    @Override
    public void read(List<RowFilter> filters, RuntimeContext counters, Consumer<Batch> out) {
      SoughtRows removed = new SoughtRows(sources.get(0).rowType());
      read(FileSource.Part.REMOVED, counters, removed::add);
      Function<Batch, Batch> subtraction = removed.subtraction();
      read(
          FileSource.Part.ADDED,
          counters,
          rows -> out.accept(RowFilter.applyAll(filters, subtraction.apply(rows))));
    }

    private void read(FileSource.Part part, RuntimeContext counters, Consumer<Batch> out) {
      sources.stream()
          .filter(source -> source.part() == part)
          .forEach(
              source ->
                  source
                      .files()
                      .forEach(file -> new FileSplit(source, file).read(List.of(), counters, out)));
    }
  }
}
