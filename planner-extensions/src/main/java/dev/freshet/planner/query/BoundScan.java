package dev.freshet.planner.query;

import org.apache.calcite.plan.Convention;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.annotation.Internal;

/** A scan, with the choice of columns above it, that an index serves or that gives the time. */
@Internal
public final class BoundScan extends AbstractRelNode {
  private final ScanUse use;

  public BoundScan(RelOptCluster cluster, RelDataType rowType, ScanUse use) {
    super(cluster, cluster.traitSetOf(Convention.NONE));
    this.use = use;
    this.rowType = rowType;
  }

  ScanUse use() {
    return use;
  }

  @Override
  public RelWriter explainTerms(RelWriter writer) {
    return writer.item("use", use.toString());
  }
}
