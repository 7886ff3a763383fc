package dev.freshet.jobs.refresh;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.batch.BatchWriter;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.commit.CommitNotice;
import dev.freshet.connectors.commit.ViewCommit;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.SourceState;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.operators.change.Counter;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.refresh.Layer;
import dev.freshet.planner.refresh.Leaf;
import dev.freshet.planner.refresh.PartitionTrace;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.refresh.RefreshPlans;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.util.Util;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt to bring a refreshed view to its base tables' current snapshots.
 *
 * <p>Each layer is a small view in itself: its table records the snapshots that it was made from,
 * and moves from those to the new ones in a commit of its own. The view commits last. So a refresh
 * that dies leaves some companions ahead and the view as it was, and the next one counts nothing
 * twice.
 */
final class Refresh {
  private static final Logger LOG = LoggerFactory.getLogger(Refresh.class);

  private final RefreshedView target;
  private final Table view;
  private final ViewProperties properties;
  private final RefreshMode mode;
  private final Companions companions;
  private final Statement.RefreshView statement;

  /** The base tables, and then the companions as they are brought up to date. */
  private final List<Input> inputs;

  private final Position position;
  private @Nullable Planned planned;
  private long rowsRead;
  private long bytesRead;

  private record Step(@Nullable Snapshot snapshot, long added, long removed) {}

  private record Planned(QueryPlanner planner, RefreshPlan plan, BatchJobs jobs) {}

  Refresh(RefreshedView target, OpenCatalogs catalogs, Statement.RefreshView statement) {
    this.target = target;
    this.view = catalogs.current(target.address());
    this.properties = ViewProperties.of(view);
    this.mode = properties.refreshMode().orElseThrow();
    this.companions = new Companions(catalogs.catalog(target.address()), target.address());
    this.statement = statement;
    this.inputs = new ArrayList<>(target.baseTables(catalogs));
    this.position = new Position(inputs.stream().map(Input::state).toList());
  }

  /** Planning is put off, so that a refresh with nothing to do costs none. */
  private Planned planned() {
    if (planned == null) {
      QueryPlanner planner = target.planner();
      RefreshPlan plan = RefreshPlan.of(target.definition(), view.schema(), mode, planner);
      for (int i = 0; i < plan.needs().size(); i++) {
        plan.needs().get(i).requireColumns(inputs.get(i).table().schema(), inputs.get(i).name());
      }
      planned = new Planned(planner, plan, new BatchJobs(target.cluster(), planner, target.name()));
    }
    return planned;
  }

  Decision decide() {
    Statement.PartitionRange range = statement.range();
    if (range != null) {
      if (mode != RefreshMode.PCT || traces().isEmpty()) {
        throw new StatementException(
            "A range of partitions needs refresh_mode PCT, and a view that is partitioned by a column or by time.");
      }
      return new Decision(
          RefreshMode.PCT, "the given partitions are computed", traces().get(0).range(range));
    }
    if (statement.force()) {
      return recomputeAll("FORCE was given");
    }
    if (properties.position().equals(Optional.of(position)) && ViewProperties.isIntact(view)) {
      return Decision.SKIP;
    }
    if (recorded(view) == null) {
      return recomputeAll("first build");
    }
    if (mode == RefreshMode.FULL) {
      return Decision.full("refresh_mode is FULL");
    }
    Optional<String> gap = gap();
    if (gap.isPresent() && mode == RefreshMode.INCREMENTAL) {
      throw new StatementException(
          "It cannot refresh incrementally: "
              + gap.get()
              + ". Run REFRESH MATERIALIZED VIEW "
              + target.name()
              + " FORCE.");
    }
    return gap.map(this::recomputeAll).orElseGet(this::decideByChange);
  }

  private Decision recomputeAll(String reason) {
    return mode == RefreshMode.PCT
        ? new Decision(RefreshMode.PCT, reason, PartitionTrace.Scope.ALL)
        : Decision.full(reason);
  }

  private Decision decideByChange() {
    RefreshPlan plan = planned().plan();
    Reads reads = reads(recorded(view));
    if (mode == RefreshMode.PCT) {
      return Decision.partitions(changedPartitions(reads), "");
    }
    List<Leaf> leaves = Leaf.allIn(plan.whole().query());
    long changedRows =
        leaves.stream()
            .mapToLong(leaf -> TableStep.rows(reads.files(leaf, TableStep.Side.CHANGES)))
            .sum();
    if (plan.obstacle() != null) {
      String reason = plan.obstacle().construct() + " cannot be maintained incrementally";
      PartitionTrace.Scope scope = changedPartitions(reads);
      return scope.isAll() ? Decision.full(reason) : Decision.partitions(scope, reason + "; ");
    }
    if (mode == RefreshMode.INCREMENTAL) {
      return Decision.incremental(changedRows);
    }
    ToLongFunction<PartitionTrace.Scope> rowsIn =
        scope -> leaves.stream().mapToLong(leaf -> reads.rowsAfter(leaf, scope.pruning())).sum();
    // Computing partitions of the view alone would leave its companions behind.
    return Decision.cheapest(
        changedRows,
        () -> plan.layers().size() > 1 ? PartitionTrace.Scope.ALL : changedPartitions(reads),
        rowsIn);
  }

  private List<PartitionTrace> traces() {
    return view.specs().size() > 1
        ? List.of()
        : PartitionTrace.of(planned().plan().whole(), view.spec());
  }

  private PartitionTrace.Scope changedPartitions(Reads reads) {
    // A refresh of a range went by the first trace.
    List<Statement.PartitionRange> partial = partialRanges();
    return traces().stream()
        .limit(partial.isEmpty() ? Long.MAX_VALUE : 1)
        .map(trace -> trace.changed(reads, partial))
        .filter(scope -> !scope.isAll())
        .findFirst()
        .orElse(PartitionTrace.Scope.ALL);
  }

  private List<Statement.PartitionRange> partialRanges() {
    return properties
        .text(ViewProperties.PARTIAL)
        .map(json -> List.of(Json.read(json, Statement.PartitionRange[].class)))
        .orElse(List.of());
  }

  /** Why some layer cannot step from what it recorded, if one cannot. */
  private Optional<String> gap() {
    if (!ViewProperties.isIntact(view)) {
      return Optional.of("another writer has changed the rows of its table");
    }
    List<Input> known = new ArrayList<>(inputs);
    List<Table> tables = new ArrayList<>();
    for (String fingerprint : planned().plan().fingerprints()) {
      Optional<Table> companion =
          companions
              .find(fingerprint)
              .filter(table -> recorded(table) != null && ViewProperties.isIntact(table));
      if (companion.isEmpty()) {
        return Optional.of("a companion table is missing or was changed");
      }
      tables.add(companion.get());
      known.add(
          companionInput(
              known.size(), fingerprint, companion.get(), companion.get().currentSnapshot()));
    }
    tables.add(view);
    // The view's record has every base table, and a companion's is never older.
    return IntStream.range(0, tables.size())
        .boxed()
        .sorted(Comparator.reverseOrder())
        .flatMap(
            layer ->
                known.stream()
                    .limit((long) inputs.size() + layer)
                    .flatMap(
                        input ->
                            input.gapFrom(requireNonNull(recorded(tables.get(layer)))).stream()))
        .findFirst();
  }

  private static @Nullable Position recorded(Table table) {
    return ViewProperties.of(table)
        .text(ViewProperties.INPUTS)
        .map(Position::fromJson)
        .orElse(null);
  }

  private Input companionInput(
      int number, String fingerprint, Table table, @Nullable Snapshot snapshot) {
    TableAddress address =
        TableAddress.of(
            target.address().catalog(),
            companions.identifier(fingerprint),
            table.uuid().toString());
    return Input.at(
        "companion " + (number - position.sources().size() + 1),
        table,
        SourceState.unread(null, address),
        snapshot);
  }

  /** The steps of the inputs so far, and for the next input, a layer's own rows. */
  private Reads reads(@Nullable Position from, Table... own) {
    Map<Integer, TableStep> steps = new HashMap<>();
    inputs.forEach(input -> steps.put(steps.size(), input.stepFrom(from)));
    Arrays.stream(own)
        .forEach(
            table ->
                steps.put(
                    steps.size(),
                    new TableStep(
                        "stored", table, table.currentSnapshot(), table.currentSnapshot())));
    return new Reads(planned().planner(), steps);
  }

  private Optional<RelNode> planOf(Layer layer, Decision decision, Reads reads) {
    if (decision.mode() == RefreshMode.INCREMENTAL) {
      return RefreshPlans.change(layer, inputs.size(), reads);
    }
    return decision.scope().replaced().op() == Expression.Operation.FALSE
        ? Optional.empty()
        : Optional.of(RefreshPlans.rows(layer, reads, decision.scope().pruning()));
  }

  private List<Layer> layersOf(Decision decision) {
    return decision.mode() == RefreshMode.PCT
        ? List.of(planned().plan().whole())
        : planned().plan().layers();
  }

  /**
   * A layer's plan depends on how the layers before it change, which is not known until they have
   * run.
   */
  String explain(Decision decision) {
    StringBuilder text =
        new StringBuilder("Mode: " + decision.label() + "\nReason: " + decision.reason() + "\n");
    if (decision.mode() == null) {
      return text.toString();
    }
    boolean incremental = decision.mode() == RefreshMode.INCREMENTAL;
    List<Layer> layers = incremental ? layersOf(decision) : List.of(planned().plan().whole());
    for (int i = 0; i < layers.size(); i++) {
      boolean last = i + 1 == layers.size();
      String fingerprint = last ? "" : planned().plan().fingerprints().get(i);
      Table table = last ? view : companions.find(fingerprint).orElseThrow();
      text.append(last ? "\nView:\n" : "\nCompanion " + (i + 1) + ":\n")
          .append(
              planOf(layers.get(i), decision, reads(incremental ? recorded(table) : null, table))
                  .map(planned().jobs()::explain)
                  .orElse(
                      i == 0 ? "No change.\n" : "It changes only if a companion above does.\n"));
      if (!last) {
        inputs.add(companionInput(inputs.size(), fingerprint, table, table.currentSnapshot()));
      }
    }
    return text.toString();
  }

  RefreshResult run(Decision decision, long startNanos) throws IOException {
    long added = 0;
    long removed = 0;
    if (decision.mode() != null) {
      List<Layer> layers = layersOf(decision);
      for (int i = 0; i < layers.size() - 1; i++) {
        String fingerprint = planned().plan().fingerprints().get(i);
        Table companion = companions.find(fingerprint).orElse(null);
if (companion == null) { companion = companions.create(fingerprint, layers.get(i).schema()); }
        Step step =
            step(
                layers.get(i),
                companion,
                decision,
                "step " + (i + 1) + " of " + layers.size(),
                Map.of());
        inputs.add(companionInput(inputs.size(), fingerprint, companion, step.snapshot()));
      }
      Step step =
          step(
              Util.last(layers),
              view,
              decision,
              "step " + layers.size() + " of " + layers.size(),
              viewProperties(decision));
      added = step.added();
      removed = step.removed();
    } else if (properties.text(ViewProperties.ERROR).isPresent()) {
      view.updateProperties().remove(ViewProperties.ERROR).commit();
    }
    return new RefreshResult(
        decision.label(),
        decision.reason(),
        rowsRead,
        added,
        removed,
        (System.nanoTime() - startNanos) / 1_000_000,
        bytesRead);
  }

  private Map<String, String> viewProperties(Decision decision) {
    Map<String, String> changes =
        new HashMap<>(Map.of(ViewProperties.ERROR, "", ViewProperties.PARTIAL, ""));
    if (statement.range() != null) {
      changes.put(
          ViewProperties.PARTIAL,
          Json.write(
              Stream.concat(partialRanges().stream(), Stream.of(statement.range()))
                  .distinct()
                  .toList()));
    } else if (decision.mode() == RefreshMode.FULL
        && mode != RefreshMode.FULL
        && recorded(view) != null) {
      changes.put(ViewProperties.REBUILT_BECAUSE, decision.reason());
    }
    return changes;
  }

  /** Moves one layer's table. */
  private Step step(
      Layer layer, Table table, Decision decision, String stage, Map<String, String> moreProperties)
      throws IOException {
    long start = System.nanoTime();
    String previousId = table.properties().get(ViewProperties.COMMIT_ID);
    boolean incremental = decision.mode() == RefreshMode.INCREMENTAL;
    Reads reads = reads(incremental ? recorded(table) : null, table);
    boolean isIndex = table.properties().containsKey(ViewProperties.INDEX);
Optional<RelNode> plan = planOf(layer, decision, reads).map(rows -> isIndex ? RefreshPlans.sorted(rows, table) : rows);
    Map<String, Object> counters =
        plan.isEmpty()
            ? Map.of()
            : planned()
                .jobs()
                .run(
                    plan.get(),
                    reads.rows(),
                    stage,
                    new BatchWriter(table, decision.scope().replaced(), incremental));
    rowsRead += Counter.ROWS_READ.in(counters);
    bytesRead += Counter.BYTES_READ.in(counters);

    long ran = System.nanoTime();
    boolean partial = statement.range() != null;
    Map<String, String> changes = new HashMap<>(moreProperties);
    if (!partial) {
      changes.put(
          ViewProperties.INPUTS, new Position(inputs.stream().map(Input::state).toList()).toJson());
    }
    CommitNotice notice =
        new CommitNotice(
            partial ? null : position, !incremental && decision.scope().isAll(), changes);
    boolean replaces = !incremental && plan.isPresent();
    Snapshot snapshot =
        ViewCommit.after(previousId, notice, BatchWriter.parts(counters))
            .applyTo(table, replaces ? decision.scope().replaced() : null);
    LOG.info(
        "Refreshed {}, {}: {} ms to plan and run, {} ms to commit",
        target.name(),
        stage,
        (ran - start) / 1_000_000,
        (System.nanoTime() - ran) / 1_000_000);
    return new Step(
        snapshot,
        Counter.ROWS_ADDED.in(counters),
        replaces
            ? RefreshResult.rowsReplacedBy(requireNonNull(snapshot))
            : Counter.ROWS_REMOVED.in(counters));
  }
}
