package dev.freshet.planner.continuous;

import dev.freshet.planner.query.Unsupported;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.TableFunctionScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexCorrelVariable;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.type.SqlTypeName;

/**
 * Plans a join with {@code UNNEST}, which needs no state. What Flink has pushed into the function's
 * side is done after it.
 */
final class UnnestRule {
  private final Correlate correlate;
  private final RexBuilder rex;
  private final int leftWidth;
  private final List<RexNode> conditions = new ArrayList<>();

  private UnnestRule(Correlate correlate) {
    this.correlate = correlate;
    this.rex = correlate.getCluster().getRexBuilder();
    this.leftWidth = correlate.getLeft().getRowType().getFieldCount();
  }

  /** Empty if the right side is anything but {@code UNNEST} under filters and projections. */
  static Optional<PlanNode> apply(Correlate correlate, Supplier<PlanNode> left) {
    RelNode bottom = correlate.getRight();
    while (bottom instanceof Filter || bottom instanceof Project) {
      bottom = bottom.getInput(0);
    }
    return bottom instanceof TableFunctionScan scan
            && scan.getCall() instanceof RexCall call
            && call.getOperator().getName().contains("UNNEST_ROWS")
            && correlate.getJoinType().projectsRight()
        ? Optional.of(new UnnestRule(correlate).plan(left.get(), call, scan.getRowType()))
        : Optional.empty();
  }

  private PlanNode plan(PlanNode left, RexCall function, RelDataType elements) {
    RexNode collection = function.getOperands().get(0).accept(resolver(List.of()));
    boolean outer = correlate.getJoinType() == JoinRelType.LEFT;
    boolean numbered = function.getOperator().getName().contains("ORDINALITY");
    RelDataTypeFactory.Builder type =
        rex.getTypeFactory()
            .builder()
            .addAll(left.rowType().getFieldList())
            .add("$collection", collection.getType());
    List<RexNode> columns = new ArrayList<>(rex.identityProjects(left.rowType()));
    PlanNode input =
        PlanNode.Compute.of(
            left,
            null,
            Stream.concat(columns.stream(), Stream.of(collection)).toList(),
            type.build());
    elements
        .getFieldList()
        .forEach(
            field ->
                type.add(
                    "$" + field.getName(),
                    rex.getTypeFactory()
                        .createTypeWithNullability(
                            field.getType(), outer || field.getType().isNullable())));
    RelDataType unnested = type.build();
    List<RexNode> right =
        columnsOf(
            correlate.getRight(),
            List.<RexNode>copyOf(rex.identityProjects(unnested))
                .subList(leftWidth + 1, unnested.getFieldCount()));
    RelDataType element = collection.getType().getComponentType();
    if ((outer
            && (!conditions.isEmpty() || !right.stream().allMatch(RexInputRef.class::isInstance)))
        || (numbered && element != null && element.isStruct())
        || collection.getType().getSqlTypeName() == SqlTypeName.MULTISET) {
      throw new Unsupported(
          "This use of UNNEST", "Join it ON TRUE, and number only arrays of plain values.");
    }
    columns.addAll(right);
    return PlanNode.Compute.of(
        new PlanNode.Unnest(input, numbered, outer, unnested),
        RexUtil.composeConjunction(rex, conditions, true),
        columns,
        correlate.getRowType());
  }

  /** The node's columns in terms of the unnested rows. It gathers the conditions on the way. */
  private List<RexNode> columnsOf(RelNode node, List<RexNode> elements) {
    if (node instanceof TableFunctionScan) {
      return elements;
    }
    List<RexNode> below = columnsOf(node.getInput(0), elements);
    if (node instanceof Filter filter) {
      conditions.add(filter.getCondition().accept(resolver(below)));
      return below;
    }
    return resolver(below).apply(((Project) node).getProjects());
  }

  private RexShuttle resolver(List<RexNode> below) {
    return new RexShuttle() {
      @Override
      public RexNode visitInputRef(RexInputRef ref) {
        return below.get(ref.getIndex());
      }

      @Override
      public RexNode visitFieldAccess(RexFieldAccess access) {
        return access.getReferenceExpr() instanceof RexCorrelVariable
            ? rex.makeInputRef(correlate.getLeft(), access.getField().getIndex())
            : super.visitFieldAccess(access);
      }
    };
  }
}
