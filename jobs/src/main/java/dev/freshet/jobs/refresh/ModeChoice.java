package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.planner.refresh.Leaf;
import dev.freshet.planner.refresh.PartitionTrace;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;

/** Decides how a refresh is done. */
record ModeChoice(Attempt attempt) {
  /** A schedule does not replace rows by the same ones, just because the time has passed. */
  Decision decide() {
    Decision decision = choose();
    return attempt.onlyTimeHasPassed()
            && decision.mode() != null
            && !decision.isIncremental()
            && CheckView.of(attempt).equals(new CheckView(0, 0))
        ? Decision.SKIP
        : decision;
  }

  private Decision choose() {
    Statement.PartitionRange range = attempt.statement.range();
    if (range != null) {
      if (attempt.mode != RefreshMode.PCT || traces().isEmpty()) {
        throw new StatementException(
            "A range of partitions needs refresh_mode PCT, and a view that is partitioned by a column or by time.");
      }
      return new Decision(
          RefreshMode.PCT, "the given partitions are computed", traces().get(0).range(range));
    }
    if (attempt.statement.force()) {
      return recomputeAll("FORCE was given");
    }
    if (attempt.isAtItsPosition() && !attempt.properties.usesTime()) {
      return Decision.SKIP;
    }
    if (Attempt.recorded(attempt.view) == null) {
      return recomputeAll("first build");
    }
    if (attempt.properties.usesTime() && attempt.plan().isForOneTime()) {
      return recomputeAll("its use of the current time cannot be maintained incrementally");
    }
    if (attempt.mode == RefreshMode.FULL) {
      return Decision.full("refresh_mode is FULL");
    }
    if (attempt.mode != RefreshMode.PCT && !attempt.partialRanges().isEmpty()) {
      return Decision.full("some partitions were refreshed on their own");
    }
    if (!attempt.plan().companions().isEmpty() && !attempt.companionNames().areAsRecorded()) {
      return Decision.full(ViewProperties.REPLANNED);
    }
    Optional<String> gap = gap();
    if (gap.isPresent() && attempt.mode == RefreshMode.INCREMENTAL) {
      throw new StatementException(
          "It cannot refresh incrementally: "
              + gap.get()
              + ". Run REFRESH MATERIALIZED VIEW "
              + attempt.target.name()
              + " FORCE.");
    }
    return gap.map(this::recomputeAll).orElseGet(this::decideByChange);
  }

  private Decision recomputeAll(String reason) {
    return attempt.mode == RefreshMode.PCT
        ? new Decision(RefreshMode.PCT, reason, PartitionTrace.Scope.ALL)
        : Decision.full(reason);
  }

  private Decision decideByChange() {
    RefreshPlan plan = attempt.plan();
    Reads reads = attempt.reads(attempt.view, true);
    if (attempt.mode == RefreshMode.PCT) {
      return Decision.partitions(changedPartitions(reads), "");
    }
    List<Leaf> leaves = Leaf.allIn(plan.whole().query());
    if (plan.obstacle() != null) {
      String reason = plan.obstacle().construct() + " cannot be maintained incrementally";
      PartitionTrace.Scope scope = changedPartitions(reads);
      return scope.isAll() ? Decision.full(reason) : Decision.partitions(scope, reason + "; ");
    }
    if (attempt.mode == RefreshMode.INCREMENTAL) {
      return Decision.incremental(
          Decision.changed(leaves.stream().mapToLong(leaf -> reads.changeSize(leaf).rows()).sum()),
          0);
    }
    ToLongFunction<PartitionTrace.Scope> rowsIn =
        scope -> leaves.stream().mapToLong(leaf -> reads.rowsAfter(leaf, scope.pruning())).sum();
    // Computing partitions of the view alone would leave its companions behind.
    return Decision.cheapest(
        Effort.of(leaves, reads).withStored(storedRows()),
        PastRuns.of(attempt.properties),
        () -> plan.layers().size() > 1 ? PartitionTrace.Scope.ALL : changedPartitions(reads),
        rowsIn);
  }

  private long storedRows() {
    return Stream.concat(
            Stream.of(attempt.view),
            IntStream.range(0, attempt.plan().companions().size())
                .boxed()
                .flatMap(layer -> attempt.companion(layer).stream()))
        .mapToLong(table -> TableStep.liveRows(table.currentSnapshot()))
        .sum();
  }

  private List<PartitionTrace> traces() {
    return hasFilesOfAnotherLayout()
        ? List.of()
        : PartitionTrace.of(attempt.plan().whole(), attempt.view.spec());
  }

  private boolean hasFilesOfAnotherLayout() {
    Table view = attempt.view;
    return view.specs().size() > 1
        && view.currentSnapshot() != null
        && view.currentSnapshot().dataManifests(view.io()).stream()
            .filter(manifest -> manifest.hasAddedFiles() || manifest.hasExistingFiles())
            .anyMatch(manifest -> manifest.partitionSpecId() != view.spec().specId());
  }

  private PartitionTrace.Scope changedPartitions(Reads reads) {
    // A refresh of a range went by the first trace.
    List<Statement.PartitionRange> partial = attempt.partialRanges();
    return traces().stream()
        .limit(partial.isEmpty() ? Long.MAX_VALUE : 1)
        .map(trace -> trace.changed(reads, partial))
        .filter(scope -> !scope.isAll())
        .findFirst()
        .orElse(PartitionTrace.Scope.ALL);
  }

  /** Why some layer cannot step from what it recorded, if one cannot. */
  private Optional<String> gap() {
    if (!ViewProperties.isIntact(attempt.view)) {
      return Optional.of("another writer has changed the rows of its table");
    }
    List<Input> known = new ArrayList<>(attempt.inputs());
    int last = attempt.plan().layers().size() - 1;
    for (int layer = 0; layer <= last; layer++) {
      Table table =
          layer == last
              ? attempt.view
              : attempt.companion(layer).filter(ViewProperties::isIntact).orElse(null);
      Position recorded = table == null ? null : Attempt.recorded(table);
      if (table == null || recorded == null) {
        return Optional.of("a companion table is missing or was changed");
      }
      Optional<String> gap =
          known.stream().flatMap(input -> input.gapFrom(recorded).stream()).findFirst();
      if (gap.isPresent() || layer == last) {
        return gap;
      }
      known.add(attempt.companionInput(layer, table, table.currentSnapshot()));
    }
    return Optional.empty();
  }
}
