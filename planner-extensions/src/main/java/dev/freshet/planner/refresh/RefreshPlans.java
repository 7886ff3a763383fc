package dev.freshet.planner.refresh;

import static dev.freshet.connectors.batch.TableStep.Side.AFTER;
import static dev.freshet.connectors.batch.TableStep.Side.BEFORE;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.diff.RollingWindow;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelCollations;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.logical.LogicalSort;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;

/** The batch plans of a refresh. Each gives weighted rows in the types of its layer's table. */
@Internal
public final class RefreshPlans {
  /** Up to this many stored groups, a job merges them all faster than it picks the touched ones. */
  private static final long FEW_GROUPS = 200_000;

  /** The same for the local driver, to which a join costs far less. */
  private static final long FEW_LOCAL_GROUPS = 2048;

  private RefreshPlans() {}

  /** All the layer's rows after the step. */
  public static RelNode rows(Layer layer, Reads reads, Map<Leaf, Expression> pruning) {
    return stored(Weights.weigh(reads.bind(layer.query(), AFTER, pruning), 1), layer);
  }

  /**
   * The layer's change, or nothing if its inputs have none. Its own rows are the input {@code
   * self}.
   */
  public static Optional<RelNode> change(Layer layer, int self, Reads reads) {
    return changeOf(layer, self, reads).map(Change::rows);
  }

  private record Change(RelNode rows, boolean onlyAdds) {}

  private static Optional<Change> changeOf(Layer layer, int self, Reads reads) {
    return layer.method() == Layer.Method.DELTA
        ? DeltaRules.of(layer.query(), reads)
            .map(delta -> new Change(stored(delta.rows(), layer), delta.insertsOnly()))
        : DeltaRules.of(operatorOf(layer).getInput(0), reads)
            .map(input -> new Change(stored(touchedKeys(layer, self, input, reads), layer), false));
  }

  /**
   * As {@link #change}, to write to the layer's table. It may say where rows are: see {@link
   * PlaceRule}.
   */
  public static Optional<RelNode> placedChange(Layer layer, int self, Reads reads) {
    return changeOf(layer, self, reads)
        .map(
            change ->
                change.onlyAdds()
                    ? change.rows()
                    : PlaceRule.apply(change.rows(), layer, self, reads));
  }

  /**
   * The same for the last of the layers, where the others are not stored: see {@link ViewTotals}.
   */
  public static Optional<RelNode> changeByOwnTotals(List<Layer> layers, int self, Reads reads) {
    return ViewTotals.change(layers, self, reads)
        .map(rows -> stored(rows, layers.get(layers.size() - 1)));
  }

  /**
   * What a query may read beside the view's rows in the place of its change: see {@link RollUp}.
   */
  public static Optional<RollUp.Appended> appended(List<Layer> layers, Reads reads) {
    Layer view = layers.get(layers.size() - 1);
    return ViewTotals.appended(layers, reads)
        .map(found -> new RollUp.Appended(stored(found.rows(), view), found.rollUp()));
  }

  /** The same rows in a table's sort order, which may name only columns, ascending. */
  public static RelNode sorted(RelNode rows, Table table) {
    return sorted(
        rows,
        table.sortOrder().fields().stream()
            .map(
                field ->
                    table.schema().columns().indexOf(table.schema().findField(field.sourceId())))
            .toList());
  }

  /**
   * A view's rows in the order of its groups, if it has any, so that a lookup by key reads one
   * page.
   */
  public static RelNode inGroupOrder(RelNode rows, Layer whole) {
    List<Integer> columns = groupColumns(whole.query());
    boolean flat =
        whole.schema().columns().stream().allMatch(column -> column.type().isPrimitiveType());
    return flat && !columns.isEmpty() ? sorted(rows, columns) : rows;
  }

  private static List<Integer> groupColumns(RelNode node) {
    if (node instanceof Project project) {
      List<Integer> below = groupColumns(project.getInput());
      return IntStream.range(0, project.getProjects().size())
          .filter(
              i ->
                  project.getProjects().get(i) instanceof RexInputRef column
                      && below.contains(column.getIndex()))
          .boxed()
          .toList();
    } else if (node instanceof Filter filter) {
      return groupColumns(filter.getInput());
    }
    return node instanceof Aggregate aggregate
        ? ImmutableBitSet.range(aggregate.getGroupCount()).asList()
        : List.of();
  }

  private static RelNode sorted(RelNode rows, List<Integer> columns) {
    List<RelFieldCollation> order =
        columns.stream()
            .map(
                column ->
                    new RelFieldCollation(
                        column,
                        RelFieldCollation.Direction.ASCENDING,
                        RelFieldCollation.NullDirection.FIRST))
            .toList();
    return LogicalSort.create(rows, RelCollations.of(order), null, null);
  }

  /** The rows that the stored ones lack, as positive weights, and those that they have too many. */
  public static RelNode mismatch(Layer layer, int self, Reads reads) {
    RelNode expected = stored(reads.bind(layer.query(), AFTER, Map.of()), layer);
    return Weights.net(
        Weights.difference(
            rounded(expected),
            rounded(stored(reads.bind(ownRows(layer, self), BEFORE, Map.of()), layer))));
  }

  /** A float sum depends on the order of its terms, so doubles are compared in single precision. */
  private static RelNode rounded(RelNode rows) {
    RexBuilder rex = Weights.rex(rows);
    RelDataType single =
        rex.getTypeFactory()
            .createTypeWithNullability(rex.getTypeFactory().createSqlType(SqlTypeName.FLOAT), true);
    return Weights.project(
        rows,
        Weights.columns(rows).stream()
            .map(
                column ->
                    column.getType().getSqlTypeName() == SqlTypeName.DOUBLE
                        ? rex.makeAbstractCast(single, column)
                        : column)
            .toList());
  }

  /**
   * {@code Q(new, keys) - stored(keys)}, where the new rows are merged if they can be, and computed
   * if not.
   */
  private static RelNode touchedKeys(Layer layer, int self, Delta input, Reads reads) {
    // A layer's keys have the same places in its operator's input as in its output.
    List<Integer> keys = layer.keys();
    RelNode old = reads.bindNear(ownRows(layer, self), BEFORE, keys, input, keys);
    RelNode touched = Weights.pick(input.rows(), keys);
    if (layer.query() instanceof Aggregate aggregate
        && !reads.isCareful()
        && new MergeRule(aggregate).appliesTo(input)) {
      long stored = TableStep.rows(reads.files(ownRows(layer, self), BEFORE));
      MergeRule merge = new MergeRule(aggregate);
      return !reads.isDeferred() && stored < FEW_GROUPS
          ? merge.change(old, input)
          : merge.changeInParts(old, input, stored >= FEW_LOCAL_GROUPS || reads.seemLarge());
    }
    RelNode operator = operatorOf(layer);
    Optional<RelNode> ofLimit =
        operator instanceof Sort top ? LimitRule.change(top, old, input, reads) : Optional.empty();
    if (ofLimit.isPresent()) {
      return ofLimit.get();
    }
    RelNode near = reads.bindNear(operator.getInput(0), AFTER, keys, input, keys);
    Optional<WindowTailRule.Result> ofTails =
        layer.query() instanceof Window window
            ? WindowTailRule.apply(window, ownRows(layer, self), input, reads)
            : Optional.empty();
    if (ofTails.isEmpty()) {
      return Weights.net(
          recomputed(layer, near, old, rows -> Weights.withKeys(rows, keys, touched)));
    }
    RelNode others = ofTails.get().otherKeys();
    return Weights.net(
        Weights.union(
            List.of(
                ofTails.get().change(),
                recomputed(
                    layer,
                    near,
                    old,
                    rows -> Weights.joinOnKeys(rows, keys, others, JoinRelType.SEMI)))));
  }

  /** The layer over some of its input's new rows, less the same of its old ones. */
  private static RelNode recomputed(
      Layer layer, RelNode input, RelNode old, UnaryOperator<RelNode> some) {
    RelNode operator = operatorOf(layer);
    RelNode after = operator.copy(operator.getTraitSet(), List.of(some.apply(input)));
    if (layer.query() instanceof Filter filter) {
      after = LogicalFilter.create(after, filter.getCondition());
    }
    return Weights.difference(after, some.apply(old));
  }

  private static RelNode operatorOf(Layer layer) {
    return layer.query() instanceof Filter filter ? filter.getInput() : layer.query();
  }

  static Leaf ownRows(Layer layer, int self) {
    RelDataTypeFactory types = layer.query().getCluster().getTypeFactory();
    RelDataTypeFactory.Builder nullable = types.builder();
    layer
        .query()
        .getRowType()
        .getFieldList()
        .forEach(
            field ->
                nullable.add(
                    field.getName(), types.createTypeWithNullability(field.getType(), true)));
    return new Leaf(
        layer.query().getCluster(),
        self,
        true,
        layer.schema().columns(),
        Expressions.alwaysTrue(),
        RollingWindow.NONE,
        nullable.build());
  }

  private static RelNode stored(RelNode rows, Layer layer) {
    FlinkTypeFactory types = (FlinkTypeFactory) rows.getCluster().getTypeFactory();
    return Weights.project(
        rows,
        Weights.columns(rows),
        types.buildRelNodeRowType(FlinkSchemaUtil.convert(layer.schema())));
  }
}
