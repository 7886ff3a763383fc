package dev.freshet.planner.refresh;

import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.diff.Selection;
import java.util.List;
import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.types.Types;

/**
 * One use of a base table or a companion table in a refreshed view's query, not yet bound to a
 * snapshot.
 */
@Internal
public final class Leaf extends AbstractRelNode {
  private final int input;
  private final boolean isCompanion;
  private final List<Types.NestedField> columns;
  private final Expression filter;
  private final RollingWindow window;

  /**
   * Inputs are numbered through the base tables, then the companions. The row type is the query's,
   * which storage may widen.
   */
  Leaf(
      RelOptCluster cluster,
      int input,
      boolean isCompanion,
      List<Types.NestedField> columns,
      Expression filter,
      RollingWindow window,
      RelDataType rowType) {
    super(cluster, cluster.traitSetOf(Convention.NONE));
    this.input = input;
    this.isCompanion = isCompanion;
    this.columns = columns;
    this.filter = filter;
    this.window = window;
    this.rowType = rowType;
  }

  public int input() {
    return input;
  }

  boolean isCompanion() {
    return isCompanion;
  }

  List<Types.NestedField> columns() {
    return columns;
  }

  public Selection selection() {
    return new Selection(new Schema(columns.stream().distinct().toList()), filter, window);
  }

  public static List<Leaf> allIn(RelNode tree) {
    return tree instanceof Leaf leaf
        ? List.of(leaf)
        : tree.getInputs().stream().flatMap(input -> allIn(input).stream()).toList();
  }

  @Override
  public RelWriter explainTerms(RelWriter writer) {
    return writer
        .item("input", input)
        .item("columns", columns.stream().map(Types.NestedField::fieldId).toList())
        .itemIf("window", window.toString(), window.rolls());
  }
}
