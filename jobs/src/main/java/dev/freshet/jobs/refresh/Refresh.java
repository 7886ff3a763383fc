package dev.freshet.jobs.refresh;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.alter.Redefinition;
import dev.freshet.connectors.batch.BatchWriter;
import dev.freshet.connectors.batch.PendingChange;
import dev.freshet.connectors.batch.WeightedSink;
import dev.freshet.connectors.batch.WrittenChange;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.StagedTable;
import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.commit.CommitPart;
import dev.freshet.connectors.commit.TableChange;
import dev.freshet.connectors.commit.ViewCommit;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.RefreshRecord;
import dev.freshet.connectors.format.SlowLookup;
import dev.freshet.connectors.format.StepCost;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.upkeep.HeldSnapshots;
import dev.freshet.connectors.upkeep.Upkeep;
import dev.freshet.jobs.session.ViewErrors;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.refresh.Layer;
import dev.freshet.planner.refresh.Leaf;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.refresh.RefreshPlans;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings a refreshed view to its base tables' current snapshots.
 *
 * <p>Each layer is a small view in itself: its table records the snapshots that it was made from,
 * and moves from those to the new ones in a commit of its own. The view commits last. So a refresh
 * that dies leaves some companions ahead and the view as it was, and the next one counts nothing
 * twice.
 */
final class Refresh {
  private static final Logger LOG = LoggerFactory.getLogger(Refresh.class);

  private final Attempt attempt;
  private final Decision decision;
  private final long startMillis;
  private final List<StepCost> costs = new ArrayList<>();

  private record Step(long added, long removed) {}

  /** A run's accumulators, and what it wrote. */
  private record Computed(Map<String, Object> counters, WrittenChange change) {}

  Refresh(Attempt attempt, Decision decision, long startMillis) {
    this.attempt = attempt;
    this.decision = decision;
    this.startMillis = startMillis;
  }

  RefreshResult run() throws IOException {
    Step last = new Step(0, 0);
    if (decision.mode() != null) {
      List<Layer> layers =
          decision.mode() == RefreshMode.PCT
              ? List.of(attempt.plan().whole())
              : attempt.plan().layers();
      if (!attempt.companionNames().areAsRecorded()) {
        attempt.companions.remove(
            attempt.properties::isOwnState, attempt.companionNames().planned());
      }
      List<Table> tables = new ArrayList<>();
      try {
        for (int i = 0; i < layers.size(); i++) {
          boolean isView = i + 1 == layers.size();
          Table table = isView ? attempt.view : attempt.companionOrNew(i);
          last = step(layers.get(i), table, "step " + (i + 1) + " of " + layers.size(), isView);
          tables.add(table);
        }
      } finally {
        attempt.awaitCommit();
        attempt.landing.publish();
      }
      // Upkeep removes files, so it waits until the commits are in the catalog.
      if (!attempt.pins.isStaging()
          && attempt.target.redefinition() == null
          && attempt.properties.all().getOrDefault(ViewProperties.UPKEEP, "true").equals("true")) {
        keepUp(tables);
      }
    } else if (attempt.properties.text(ViewProperties.ERROR).isPresent()) {
      attempt.view.updateProperties().remove(ViewProperties.ERROR).commit();
    }
    OpenCatalogs.changed(attempt.target.address());
    attempt.pins.add(attempt.target.address(), attempt.view);
    return new RefreshResult(
        decision.label(),
        decision.reason(),
        rowsRead(),
        last.added(),
        last.removed(),
        System.currentTimeMillis() - startMillis,
        costs.stream().mapToLong(StepCost::bytesRead).sum());
  }

  private long rowsRead() {
    return costs.stream().mapToLong(StepCost::rowsRead).sum();
  }

  /** A layer whose rows the time has not changed still records older snapshots of the others. */
  private void keepUp(List<Table> layers) {
    Position recorded =
        new Position(
            layers.stream()
                .flatMap(table -> Stream.ofNullable(Attempt.recorded(table)))
                .flatMap(inputs -> inputs.sources().stream())
                .toList());
    try (HeldSnapshots unused = new HeldSnapshots(recorded)) {
      layers.forEach(
          table -> Upkeep.afterCommit(table, Upkeep.Readers.in(attempt.companions.catalog())));
    }
  }

  private Map<String, String> viewProperties() {
    Map<String, String> changes =
        new HashMap<>(Map.of(ViewProperties.ERROR, "", ViewProperties.PARTIAL, ""));
    changes.putAll(attempt.companionNames().properties());
    changes.put(
        ViewProperties.REFRESH,
        Json.write(
            new RefreshRecord(
                startMillis,
                decision.label(),
                decision.reason(),
                rowsRead(),
                System.currentTimeMillis() - startMillis)));
    changes.put(ViewProperties.STEP_COSTS, Json.write(costs));
    List<SlowLookup> lookups = attempt.slowLookups();
    changes.put(ViewProperties.SLOW_LOOKUPS, lookups.isEmpty() ? "" : Json.write(lookups));
    changes.put(
        ViewProperties.PAST_RUNS, attempt.mode == RefreshMode.AUTO ? Json.write(pastRuns()) : "");
    if (attempt.statement.range() != null) {
      changes.put(
          ViewProperties.PARTIAL,
          Json.write(
              Stream.concat(attempt.partialRanges().stream(), Stream.of(attempt.statement.range()))
                  .distinct()
                  .toList()));
    } else if (decision.mode() == RefreshMode.FULL
        && attempt.mode != RefreshMode.FULL
        && Attempt.recorded(attempt.view) != null) {
      changes.put(ViewProperties.REBUILT_BECAUSE, decision.reason());
    }
    return changes;
  }

  private PastRuns pastRuns() {
    PastRuns past = PastRuns.of(attempt.properties);
    long rows =
        Effort.allRows(
            Leaf.allIn(attempt.plan().whole().query()), attempt.reads(attempt.view, false));
    return decision.mode() == RefreshMode.PCT
        ? past
        : past.with(
            new PastRuns.Run(
                !decision.isIncremental(), decision.share(), rows, attempt.startMillis, 0));
  }

  /** Writes a layer's files. Empty if there was nothing to do. */
  private Optional<Computed> compute(Layer layer, Table table, String stage, boolean isView) {
    Reads reads = attempt.reads(table, decision.isIncremental());
    boolean isIndex = table.properties().containsKey(ViewProperties.INDEX);
    Function<Reads, Optional<RelNode>> plan =
        from ->
            attempt
                .planOf(layer, decision, from)
                .map(
                    rows ->
                        isIndex
                                || (isView
                                    && !decision.isIncremental()
                                    && table.sortOrder().isSorted())
                            ? RefreshPlans.sorted(rows, table)
                            : isView && !decision.isIncremental()
                                ? RefreshPlans.inGroupOrder(rows, attempt.plan().whole())
                                : rows);
    Function<Reads, Optional<Computed>> run =
        from -> {
          WrittenChange change = new WrittenChange(table.schema());
          Supplier<WeightedSink> writers =
              () -> {
                BatchWriter writer =
                    new BatchWriter(table, decision.scope().replaced(), decision.isIncremental());
                return decision.isIncremental() && !isView ? writer.seenBy(change) : writer;
              };
          return attempt
              .jobs()
              .write(plan, from, stage, writers)
              .map(counters -> new Computed(counters, change));
        };
    try {
      return run.apply(reads);
    } catch (RuntimeException e) {
      if (!decision.isIncremental() || !ViewErrors.has(e, ViewFailure.class)) {
        throw e;
      }
      LOG.info(
          "Computing the touched keys of {} again, since a quicker plan failed",
          attempt.target.name(),
          e);
      return run.apply(reads.careful());
    }
  }

  private CommitNotice notice(boolean isView) {
    boolean partial = attempt.statement.range() != null;
    Map<String, String> changes = isView ? viewProperties() : new HashMap<>();
    if (!partial) {
      changes.putAll(attempt.inputProperties());
    }
    if (!partial && attempt.properties.usesTime()) {
      changes.put(ViewProperties.AS_OF, Long.toString(attempt.time));
    }
    return new CommitNotice(
        partial ? null : attempt.position,
        !decision.isIncremental() && decision.scope().isAll(),
        changes,
        decision.isIncremental() && attempt.onlyTimeHasPassed());
  }

  /** Waits for the companion before a layer. If that has failed, the layer's files are removed. */
  private void awaitCommit(Table table, List<CommitPart> parts) {
    try {
      attempt.awaitCommit();
    } catch (RuntimeException e) {
      TableChange.discard(table, parts);
      throw e;
    }
  }

  /** The last companion may still be at work, so the view records its inputs only afterwards. */
  private void commitBesideCompanions(ViewCommit commit) throws IOException {
    if (commit.changesNothing()) {
      return;
    }
    StagedTable view = attempt.landing.stage(attempt.view);
    commit.applyTo(view.table(), null);
    awaitCommit(attempt.view, commit.parts());
    ViewProperties.change(view.table().updateProperties(), attempt.inputProperties());
    attempt.landing.add(attempt.target.address().identifier(), view);
  }

  /** Moves one layer's table. */
  private Step step(Layer layer, Table table, String stage, boolean isView) throws IOException {
    long start = System.nanoTime();
    String previousId = table.properties().get(ViewProperties.COMMIT_ID);
    attempt.requireSameDefinition();
    boolean incremental = decision.isIncremental();
    Optional<Computed> computed = compute(layer, table, stage, isView);
    Map<String, Object> counters = computed.map(Computed::counters).orElse(Map.of());
    long ran = System.nanoTime();
    List<CommitPart> parts = BatchWriter.parts(table, counters);
    costs.add(
        new StepCost(
            Counter.ROWS_READ.in(counters),
            Counter.BYTES_READ.in(counters),
            Counter.ROWS_ADDED.in(counters),
            (ran - start) / 1_000_000));

    long added = Counter.ROWS_ADDED.in(counters);
    long removed = Counter.ROWS_REMOVED.in(counters);
    if (isView && !attempt.landing.isEmpty()) {
      commitBesideCompanions(ViewCommit.after(previousId, notice(true), parts));
      return new Step(added, removed);
    }

    awaitCommit(table, parts);
    boolean replaces = !incremental && computed.isPresent();
    ViewCommit commit = ViewCommit.after(previousId, notice(isView), parts);
    Optional<PendingChange> inMemory =
        isView || !incremental || commit.changesNothing() || !attempt.runsAllStepsHere()
            ? Optional.empty()
            : computed
                .map(Computed::change)
                .orElseGet(() -> new WrittenChange(table.schema()))
                .whole(added + removed);
    if (inMemory.isPresent()) {
      attempt.addCompanion(table, inMemory.get(), commit);
      return new Step(added, removed);
    }
    attempt.landing.publish();
    Redefinition redefinition = isView ? attempt.target.redefinition() : null;
    Snapshot snapshot =
        redefinition != null
            ? redefinition.applyTo(attempt.stored, commit)
            : commit.changesNothing()
                ? table.currentSnapshot()
                : commit.applyTo(table, replaces ? decision.scope().replaced() : null);
    LOG.info(
        "Refreshed {}, {}: {} ms to plan and run, {} ms to commit",
        attempt.target.name(),
        stage,
        (ran - start) / 1_000_000,
        (System.nanoTime() - ran) / 1_000_000);
    if (!isView) {
      attempt.addCompanion(table, snapshot);
    }
    return new Step(
        added, replaces ? RefreshHistory.rowsRemovedBy(requireNonNull(snapshot)) : removed);
  }
}
