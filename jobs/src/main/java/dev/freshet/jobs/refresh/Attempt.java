package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.LateCommit;
import dev.freshet.connectors.batch.PendingChange;
import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.catalog.CatalogSupport;
import dev.freshet.connectors.catalog.OpenCatalogs;
import dev.freshet.connectors.catalog.TableAddress;
import dev.freshet.connectors.commit.ViewCommit;
import dev.freshet.connectors.diff.KeptSnapshots;
import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.Position;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.SlowLookup;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.planner.refresh.Layer;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.refresh.RefreshPlans;
import dev.freshet.planner.statement.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.jspecify.annotations.Nullable;

/**
 * What one attempt at a refresh works from: the view and its inputs as they were at its start, and
 * its plans.
 */
final class Attempt {
  final RefreshedView target;
  final Statement.RefreshView statement;

  /** The table in the catalog, and the same with what is staged for it. */
  final Table stored;

  final Table view;
  final Pins pins;
  final ViewProperties properties;
  final RefreshMode mode;
  final Position position;

  /** What the current time is to the query. */
  final long time;

  final Companions companions;
  final Landing landing;
  final long startMillis = System.currentTimeMillis();

  /** The base tables, and then the companions as they are brought up to date. */
  private final List<Input> inputs;

  private final Map<Integer, Optional<Table>> loaded = new HashMap<>();

  /** The steps made so far, which remember the files that they have planned. */
  private final Map<List<Object>, TableStep> steps = new HashMap<>();

  private final KeptSnapshots kept = new KeptSnapshots();
  private final boolean keepsSnapshots;
  private final @Nullable StringBuilder analysis;
  private @Nullable Planned planned;

  /** The commit of the companion after the {@link #inputs}, until it is awaited. */
  private @Nullable LateCommit late;

  private record Planned(KeptPlan query, Companions.Names names, BatchJobs jobs) {}

  Attempt(RefreshedView target, OpenCatalogs catalogs, Statement.RefreshView statement) {
    this(target, catalogs, statement, null, new Pins(true));
  }

  /** Each step's plan, with its figures, goes to the analysis. */
  Attempt(
      RefreshedView target,
      OpenCatalogs catalogs,
      Statement.RefreshView statement,
      @Nullable StringBuilder analysis,
      Pins pins) {
    this.analysis = analysis;
    this.pins = pins;
    this.target = target;
    this.statement = statement;
    this.stored = catalogs.current(target.address());
    this.view =
        target.redefinition() == null
            ? pins.writable(target.address().identifier(), stored)
            : target.redefinition().stagedOn(stored).table();
    requireSameDefinition();
    this.properties = ViewProperties.of(view);
    this.time = pins.timeFor(properties);
    this.mode = properties.refreshMode().orElseThrow();
    this.companions = new Companions(catalogs.catalog(target.address()), target.address());
    this.landing = new Landing(companions.catalog());
    this.inputs = new ArrayList<>();
    target
        .baseTables(catalogs, pins)
        .forEach(base -> inputs.add(pins.pin(base.withKept(kept), properties)));
    kept.addFrom(view);
    this.keepsSnapshots =
        Stream.concat(
                Stream.of(target.address()),
                target.bases().stream().map(RefreshedView.Base::address))
            .anyMatch(table -> new CatalogSupport(catalogs.catalog(table)).mayHideHistory());
    this.position = inputPosition();
  }

  void requireSameDefinition() {
    if (!ViewProperties.of(view).generation().equals(target.generation())) {
      throw new Pins.Overtaken("other statements keep changing its definition");
    }
  }

  /** Planning is put off, so that a refresh with nothing to do costs none. */
  private Planned planned() {
    if (planned == null) {
      KeptPlan query =
          KeptPlan.take(
              target.definition(),
              view.schema(),
              mode,
              TableSizes.of(properties),
              target.cluster().config(),
              time);
      RefreshPlan plan = query.plan();
      for (int i = 0; i < plan.needs().size(); i++) {
        plan.needs().get(i).requireColumns(inputs.get(i).table().schema(), inputs.get(i).name());
      }
      planned =
          new Planned(
              query,
              companions.names(plan.companions(), view),
              new BatchJobs(target.cluster(), query.planner(), target.name(), analysis));
    }
    return planned;
  }

  RefreshPlan plan() {
    return planned().query().plan();
  }

  /** Comes last, and only after a success. */
  void end() {
    if (planned != null && !planned.jobs().hasSubmitted()) {
      planned.query().giveBack();
    }
  }

  /** Whether a step may hand the next one its change in memory. */
  boolean runsAllStepsHere() {
    return analysis == null && jobs().areAllLocal();
  }

  BatchJobs jobs() {
    return planned().jobs();
  }

  Companions.Names companionNames() {
    return planned().names();
  }

  List<Input> inputs() {
    return List.copyOf(inputs);
  }

  /** Whether the view's rows were made from its base tables as they are now. */
  boolean isAtItsPosition() {
    return properties.position().equals(Optional.of(position)) && ViewProperties.isIntact(view);
  }

  /** Whether nobody asked for this refresh, and no base table has changed. */
  boolean onlyTimeHasPassed() {
    return target.isScheduled() && isAtItsPosition();
  }

  Position inputPosition() {
    return new Position(inputs.stream().map(Input::state).toList());
  }

  /** The properties by which a layer's table records what it was made from. */
  Map<String, String> inputProperties() {
    return Map.of(
        ViewProperties.INPUTS,
        inputPosition().toJson(),
        ViewProperties.READ_SNAPSHOTS,
        keepsSnapshots
            ? KeptSnapshots.toJson(
                inputs.stream().flatMap(input -> Stream.ofNullable(input.snapshot())))
            : "");
  }

  Optional<Table> companion(int layer) {
    return loaded.computeIfAbsent(
        layer,
        unused -> {
          Optional<Table> found =
              companions.find(companionNames().get(layer)).map(table -> writable(layer, table));
          found.ifPresent(kept::addFrom);
          return found;
        });
  }

  Table companionOrNew(int layer) {
    return companion(layer)
        .orElseGet(
            () ->
                writable(
                    layer,
                    companions.create(
                        companionNames().get(layer), plan().layers().get(layer).schema())));
  }

  private Table writable(int layer, Table companion) {
    return pins.isStaging()
        ? pins.writable(companions.identifier(companionNames().get(layer)), companion)
        : companion;
  }

  Input companionInput(int layer, Table table, @Nullable Snapshot snapshot) {
    TableAddress address =
        TableAddress.of(
            target.address().catalog(),
            companions.identifier(companionNames().get(layer)),
            table.uuid().toString());
    return Input.at(companionName(layer), table, address.unread(null), snapshot).withKept(kept);
  }

  private static String companionName(int layer) {
    return "companion " + (layer + 1);
  }

  /** Makes the next companion an input of the layers after it. */
  void addCompanion(Table table, @Nullable Snapshot snapshot) {
    inputs.add(companionInput(inputs.size() - position.sources().size(), table, snapshot));
  }

  /** The same for a companion with a small change, whose commit goes on meanwhile. */
  void addCompanion(Table table, PendingChange change, ViewCommit commit) {
    int layer = inputs.size() - position.sources().size();
    Table staged =
        pins.isStaging()
            ? table
            : landing.add(companions.identifier(companionNames().get(layer)), landing.stage(table));
    late = new LateCommit(staged, change, () -> commit.applyTo(staged, null));
  }

  /** Waits for such a commit, if there is one. It fails as that does. */
  void awaitCommit() {
    LateCommit commit = late;
    late = null;
    if (commit != null) {
      addCompanion(commit.table, commit.await());
    }
  }

  static @Nullable Position recorded(Table table) {
    return ViewProperties.of(table)
        .text(ViewProperties.INPUTS)
        .map(Position::fromJson)
        .orElse(null);
  }

  List<Statement.PartitionRange> partialRanges() {
    return properties
        .text(ViewProperties.PARTIAL)
        .map(json -> List.of(Json.read(json, Statement.PartitionRange[].class)))
        .orElse(List.of());
  }

  /**
   * The steps of the inputs so far, from what a layer's table records or from nothing, and as the
   * next input that table's own rows.
   */
  Reads reads(Table layer, boolean incremental) {
    Position from = incremental ? recorded(layer) : null;
    if (late != null && (from == null || !late.startsAt(from))) {
      awaitCommit();
    }
    RollingWindow.Step times =
        new RollingWindow.Step(
            from == null ? time : ViewProperties.of(layer).number(ViewProperties.AS_OF, time),
            time);
    Map<Integer, TableStep> all = new HashMap<>();
    for (Input input : inputs) {
      all.put(
          all.size(),
          steps.computeIfAbsent(
              List.of(all.size(), Optional.ofNullable(from).flatMap(input::recordedIn), times),
              unused -> input.stepFrom(from).during(times)));
    }
    if (late != null) {
      all.put(all.size(), late.step(companionName(all.size() - position.sources().size())));
    }
    all.put(
        all.size(),
        new TableStep("stored", layer, layer.currentSnapshot(), layer.currentSnapshot()));
    return new Reads(all).under(target.cluster().config());
  }

  /**
   * The scans of base tables that an index would have spared: this attempt's, then earlier ones.
   */
  List<SlowLookup> slowLookups() {
    List<SlowLookup> all = new ArrayList<>();
    Stream.concat(
            steps.values().stream().flatMap(step -> step.slowLookups().stream()),
            properties.slowLookups().stream())
        .filter(
            lookup ->
                position.sources().stream()
                    .anyMatch(base -> base.uuid().equals(lookup.tableUuid())))
        .filter(lookup -> all.stream().noneMatch(lookup::isLike))
        .forEachOrdered(all::add);
    return all;
  }

  Optional<RelNode> planOf(Layer layer, Decision decision, Reads reads) {
    if (decision.isIncremental()) {
      return RefreshPlans.placedChange(layer, inputs.size() + (late == null ? 0 : 1), reads);
    }
    return decision.scope().replaced().op() == Expression.Operation.FALSE
        ? Optional.empty()
        : Optional.of(RefreshPlans.rows(layer, reads, decision.scope().pruning()));
  }

  /**
   * A layer's plan depends on how the layers before it change, which is not known until they have
   * run.
   */
  String explain(Decision decision) {
    StringBuilder text =
        new StringBuilder("Mode: " + decision.label() + "\nReason: " + decision.reason() + "\n");
    List<Layer> layers =
        decision.mode() == null
            ? List.of()
            : decision.isIncremental() ? plan().layers() : List.of(plan().whole());
    for (int i = 0; i < layers.size(); i++) {
      boolean last = i + 1 == layers.size();
      Table table = last ? view : companion(i).orElseThrow();
      text.append(last ? "\nView:\n" : "\nCompanion " + (i + 1) + ":\n")
          .append(
              planOf(layers.get(i), decision, reads(table, decision.isIncremental()))
                  .map(jobs()::explain)
                  .orElse(
                      i == 0 ? "No change.\n" : "It changes only if a companion above does.\n"));
      if (!last) {
        addCompanion(table, table.currentSnapshot());
      }
    }
    return text.toString();
  }
}
