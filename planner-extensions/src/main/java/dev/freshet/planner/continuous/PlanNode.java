package dev.freshet.planner.continuous;

import dev.freshet.operators.row.Layout;
import dev.freshet.operators.stage.RunOperator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/** A step of a continuous view's plan. A node that several others read is one object. */
@Internal
public sealed interface PlanNode {
  RelDataType rowType();

  /** The changes of a base table, by its place in the view's definition. */
  record Scan(int table, String label, RelDataType rowType) implements PlanNode {}

  /** One row without columns, in the backfill. */
  record Unit(RelDataType rowType) implements PlanNode {}

  /** A filter, then a projection. */
  record Compute(
      PlanNode input, @Nullable RexNode condition, List<RexNode> projects, RelDataType rowType)
      implements PlanNode {
    /** Folds in an input that only picks columns, and leaves out a step that would do nothing. */
    static PlanNode of(
        PlanNode input,
        @Nullable RexNode condition,
        List<? extends RexNode> projects,
        RelDataType rowType) {
      if (input instanceof Compute below
          && below.projects().stream().allMatch(RexInputRef.class::isInstance)
          && (condition == null || below.condition() == null)) {
        RexShuttle inline =
            new RexShuttle() {
              @Override
              public RexNode visitInputRef(RexInputRef ref) {
                return below.projects().get(ref.getIndex());
              }
            };
        return new Compute(
            below.input(),
            condition == null ? below.condition() : inline.apply(condition),
            inline.apply(List.<RexNode>copyOf(projects)),
            rowType);
      }
      return new Compute(input, condition, List.copyOf(projects), rowType);
    }

    public boolean changesNothing() {
      return condition == null
          && projects.size() == input.rowType().getFieldCount()
          && IntStream.range(0, projects.size())
              .allMatch(i -> projects.get(i) instanceof RexInputRef ref && ref.getIndex() == i);
    }
  }

  record UnionAll(List<PlanNode> inputs, RelDataType rowType) implements PlanNode {}

  /**
   * An operator with state.
   *
   * @param keyColumns for each column of its key, the output columns that carry it; absent where
   *     the output is not in the order of a key
   */
  record Stateful(
      String label,
      List<Feed> feeds,
      RunOperator.Factory operator,
      @Nullable List<Set<Integer>> keyColumns,
      RelDataType rowType)
      implements PlanNode {}

  /** How the changes of one input reach an operator with state. */
  record Feed(PlanNode input, Layout layout, Arrival arrival) {}

  /** The order in which a {@link Feed}'s changes touch state. */
  enum Arrival {
    /** A locality provider sorts them. */
    PROVIDED,
    /** The operator before has the same key, so they are in the right task and in key order. */
    PRESERVED,
    /** Any order: providers are turned off. */
    UNORDERED
  }
}
