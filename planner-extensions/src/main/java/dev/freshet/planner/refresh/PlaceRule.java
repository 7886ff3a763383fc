package dev.freshet.planner.refresh;

import static dev.freshet.connectors.batch.TableStep.Side.BEFORE;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.COUNT;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.EQUALS;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.LESS_THAN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.PLUS;

import dev.freshet.connectors.diff.RollingWindow;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.TypeUtil;

/**
 * Has a Flink job find the rows that leave a large table, so that whoever commits need not read it.
 *
 * <p>The change gains two columns before its weight: a file and a position, or nulls. A row of
 * which some copies stay has none, and is left for the commit to find.
 */
final class PlaceRule {
  /** A smaller table is searched sooner than the join's shuffles start. */
  private static final long LEAST_ROWS = 100_000;

  private PlaceRule() {}

  /** The change has the types of the layer's table, whose own rows are the input {@code self}. */
  static RelNode apply(RelNode change, Layer layer, int self, Reads reads) {
    if (reads.isDeferred()
        || (reads.liveRows(RefreshPlans.ownRows(layer, self)) < LEAST_ROWS && !reads.seemLarge())
        || layer.schema().columns().stream().anyMatch(column -> column.type().isNestedType())) {
      return change;
    }
    RexBuilder rex = Weights.rex(change);
    RexNode zero = rex.makeBigintLiteral(BigDecimal.ZERO);
    int width = layer.schema().columns().size();
    List<Integer> values = ImmutableBitSet.range(width).asList();
    RelNode net = Weights.net(change);
    RelNode gone = LogicalFilter.create(net, rex.makeCall(LESS_THAN, Weights.weightOf(net), zero));
    RelNode pairs =
        Weights.joinOnKeys(
            reads.bind(withPlaces(layer, self), BEFORE, Map.of()), values, gone, JoinRelType.INNER);
    List<RexNode> columns = new ArrayList<>(Weights.columns(pairs).subList(0, width + 2));
    columns.add(Weights.weightOf(pairs));
    RelNode copies = Weights.project(pairs, columns);

    RelNode counted =
        LogicalAggregate.create(
            copies,
            List.of(),
            ImmutableBitSet.range(width).set(width + 2),
            null,
            List.of(Weights.call(COUNT, copies, width + 1, List.of())));
    RexNode staying = rex.makeCall(PLUS, Weights.columns(counted).subList(width, width + 2));
    RelNode wholly = LogicalFilter.create(counted, rex.makeCall(EQUALS, staying, zero));

    RelNode placed =
        Weights.pick(
            Weights.withKeys(copies, values, wholly), ImmutableBitSet.range(width + 2).asList());
    RelNode others = Weights.joinOnKeys(net, values, wholly, JoinRelType.ANTI);
    List<RexNode> unplaced = Weights.columns(others);
    for (int place = width; place < width + 2; place++) {
      unplaced.add(place, rex.makeNullLiteral(columns.get(place).getType()));
    }
    return Weights.union(List.of(Weights.weigh(placed, -1), Weights.project(others, unplaced)));
  }

  private static Leaf withPlaces(Layer layer, int self) {
    Schema columns =
        TypeUtil.join(
            layer.schema(), new Schema(MetadataColumns.FILE_PATH, MetadataColumns.ROW_POSITION));
    FlinkTypeFactory types = (FlinkTypeFactory) layer.query().getCluster().getTypeFactory();
    return new Leaf(
        layer.query().getCluster(),
        self,
        true,
        columns.columns(),
        Expressions.alwaysTrue(),
        RollingWindow.NONE,
        types.buildRelNodeRowType(FlinkSchemaUtil.convert(columns)));
  }
}
