package dev.freshet.planner.refresh;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.batch.FileSource;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.diff.FileChange;
import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.planner.query.QueryPlanner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalMinus;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.util.Util;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.planner.connectors.DynamicSourceUtils;
import org.apache.flink.table.planner.plan.stats.FlinkStatistic;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;

/**
 * Binds {@link Leaf leaves} to the files of their tables' snapshots. It leans on Flink's {@code
 * DynamicSourceUtils}.
 */
@Internal
public final class Reads {
  /** A column of a leaf's changed rows. */
  record Origin(Leaf leaf, Types.NestedField column) {}

  private final QueryPlanner planner;
  private final Map<Integer, TableStep> steps;
  private final Map<String, RelNode> scans = new HashMap<>();
  private final Map<Origin, Optional<RowBounds>> changedValues = new HashMap<>();
  private final boolean deferred;
  private long rows;
  private int sources;

  /** {@code steps} has each input that the plan reads, by its number. */
  public Reads(QueryPlanner planner, Map<Integer, TableStep> steps) {
    this(planner, steps, false);
  }

  private Reads(QueryPlanner planner, Map<Integer, TableStep> steps, boolean deferred) {
    this.planner = planner;
    this.steps = steps;
    this.deferred = deferred;
  }

  /** The same for a plan that runs in this process: its leaves become {@link Scan}s, unpruned. */
  public Reads deferred() {
    return new Reads(planner, steps, true);
  }

  boolean isDeferred() {
    return deferred;
  }

  /** About how many rows the scans made so far will read. */
  public long rows() {
    return rows;
  }

  public List<FileChange> files(Leaf leaf, TableStep.Side side) {
    return step(leaf).files(side, leaf.selection());
  }

  /** The rows in the leaf's files after the step, less those that the pruning spares. */
  public long rowsAfter(Leaf leaf, Map<Leaf, Expression> pruning) {
    return TableStep.rows(
        step(leaf)
            .files(
                TableStep.Side.AFTER,
                leaf.selection().and(pruning.getOrDefault(leaf, Expressions.alwaysTrue()))));
  }

  TableStep step(Leaf leaf) {
    return requireNonNull(steps.get(leaf.input()));
  }

  /**
   * The tree's rows before or after the step. Some leaves may have a further filter that prunes
   * them.
   */
  public RelNode bind(RelNode tree, TableStep.Side side, Map<Leaf, Expression> pruning) {
    if (tree instanceof Leaf leaf) {
      return scan(leaf, side, pruning.getOrDefault(leaf, Expressions.alwaysTrue()));
    }
    return tree.copy(
        tree.getTraitSet(),
        tree.getInputs().stream().map(input -> bind(input, side, pruning)).toList());
  }

  /**
   * The tree's rows, right at least where the columns have values that the change has in its own.
   */
  RelNode bindNear(
      RelNode tree,
      TableStep.Side side,
      List<Integer> columns,
      Delta change,
      List<Integer> changeColumns) {
    Map<Leaf, Expression> pruning = new HashMap<>();
    for (int i = 0; i < columns.size() && !deferred; i++) {
      Set<Origin> origins = change.origins().get(changeColumns.get(i));
      for (ColumnFlow.Source source :
          origins == null ? List.<ColumnFlow.Source>of() : ColumnFlow.of(tree, columns.get(i))) {
        if (source.through().isEmpty() && !files(source.leaf(), side).isEmpty()) {
          pruning.merge(
              source.leaf(),
              requireNonNull(origins).stream()
                  .map(origin -> filter(origin, source.column()))
                  .reduce(Expressions.alwaysFalse(), Expressions::or),
              Expressions::and);
        }
      }
    }
    return bind(tree, side, pruning);
  }

  private Expression filter(Origin origin, Types.NestedField column) {
    boolean bothWhole =
        Stream.of(origin.column(), column)
            .allMatch(
                field ->
                    field.type() instanceof Types.IntegerType
                        || field.type() instanceof Types.LongType);
    if (!bothWhole && !origin.column().type().equals(column.type())) {
      return Expressions.alwaysTrue();
    }
    return changedValues
        .computeIfAbsent(
            origin,
            unused -> step(origin.leaf()).changedValues(origin.leaf().selection(), origin.column()))
        .map(values -> values.filter(column.name()))
        .orElse(Expressions.alwaysTrue());
  }

  /** The changes are weighted rows. */
  RelNode scan(Leaf leaf, TableStep.Side side, Expression pruning) {
    TableStep step = step(leaf);
    Selection selection = leaf.selection().and(pruning);
    RelNode scan =
        deferred
            ? new Scan(leaf, step, side)
            : scans.computeIfAbsent(
                leaf.input()
                    + " "
                    + side
                    + selection.columns()
                    + ExpressionParser.toJson(selection.filter()),
                unused -> sum(side, step.sources(side, leaf.selection(), pruning)));
    List<RexNode> columns = new ArrayList<>();
    leaf.columns()
        .forEach(
            column ->
                columns.add(
                    Weights.columns(scan).get(selection.columns().columns().indexOf(column))));
    if (side == TableStep.Side.CHANGES) {
      columns.add(Weights.weightOf(scan));
    }
    return Weights.project(scan, columns, leaf.getRowType());
  }

  private RelNode sum(TableStep.Side side, List<FileSource> sources) {
    FileSource last = Util.last(sources);
    if (last.part() != FileSource.Part.REMOVED) {
      return Weights.union(sources.stream().map(source -> toRel(side, source)).toList());
    }
    RelNode all = sum(side, Util.skipLast(sources));
    RelNode removed = toRel(side, last);
    return LogicalMinus.create(
        List.of(all, Weights.project(removed, Weights.columns(removed), all.getRowType())), true);
  }

  private RelNode toRel(TableStep.Side side, FileSource source) {
    rows += TableStep.rows(source.files());
    RowType type = source.rowType();
    ResolvedSchema schema =
        ResolvedSchema.physical(
            type.getFieldNames(), type.getChildren().stream().map(DataTypes::of).toList());
    CatalogTable unresolved =
        CatalogTable.newBuilder()
            .schema(
                org.apache.flink.table.api.Schema.newBuilder().fromResolvedSchema(schema).build())
            .options(Map.of("connector", "files"))
            .build();
    // Flink takes scans of one name to be one scan, so the name has a number.
    ObjectIdentifier name =
        ObjectIdentifier.of(
            source.name(),
            side.name().toLowerCase(Locale.ROOT),
            source.files().size() + " files #" + ++sources);
    return DynamicSourceUtils.convertSourceToRel(
        true,
        planner.config(),
        planner.builder(),
        ContextResolvedTable.temporary(name, new ResolvedCatalogTable(unresolved, schema)),
        FlinkStatistic.builder().tableStats(source.reportStatistics()).build(),
        List.of(),
        source);
  }
}
