package dev.freshet.planner.refresh;

import dev.freshet.connectors.batch.FileSource;
import dev.freshet.connectors.batch.TableStep;
import java.util.List;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.iceberg.expressions.Expression;

/**
 * A leaf at one side of its step, whose files are picked only when its rows are asked for. It has
 * the columns of the leaf's selection, and for the changes a weight.
 */
@Internal
public final class Scan extends AbstractRelNode {
  private final Leaf leaf;
  private final TableStep step;
  private final TableStep.Side side;

  Scan(Leaf leaf, TableStep step, TableStep.Side side) {
    super(leaf.getCluster(), leaf.getTraitSet());
    this.leaf = leaf;
    this.step = step;
    this.side = side;
    this.rowType =
        ((FlinkTypeFactory) getCluster().getTypeFactory())
            .buildRelNodeRowType(FileSource.rowType(leaf.selection(), isChanges()));
  }

  public Leaf leaf() {
    return leaf;
  }

  public boolean isChanges() {
    return side == TableStep.Side.CHANGES;
  }

  /** About how many rows it has before any pruning. */
  public long rows() {
    return step.rows(side, leaf.selection());
  }

  public List<FileSource> sources(Expression pruning) {
    return step.sources(side, leaf.selection(), pruning);
  }
}
