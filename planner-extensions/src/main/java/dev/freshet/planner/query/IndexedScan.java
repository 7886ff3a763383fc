package dev.freshet.planner.query;

import org.apache.calcite.plan.Convention;
import org.apache.calcite.rel.AbstractRelNode;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.flink.annotation.Internal;

/** A scan, with the choice of columns above it, that an index serves. */
@Internal
public final class IndexedScan extends AbstractRelNode {
  private final ScanUse use;

  public IndexedScan(RelNode replaced, ScanUse use) {
    super(replaced.getCluster(), replaced.getCluster().traitSetOf(Convention.NONE));
    this.use = use;
    this.rowType = replaced.getRowType();
  }

  ScanUse use() {
    return use;
  }

  @Override
  public RelWriter explainTerms(RelWriter writer) {
    return writer.item("use", use.toString());
  }
}
