package dev.freshet.jobs.refresh;

import dev.freshet.connectors.diff.ChangeSize;
import dev.freshet.planner.refresh.Leaf;
import dev.freshet.planner.refresh.Reads;
import java.util.List;
import java.util.function.Function;

/**
 * What stepping through a change should take, by row counts alone. A change to a tenth of any table
 * is taken to reach a tenth of the result.
 *
 * @param cancelledRows those that an overwrite has left as they were, which must still be read
 * @param share of the work of computing the whole query
 */
record Effort(long changedRows, long cancelledRows, long allRows, double share) {
  /** The work for a changed row, in rows of a whole computation. One that leaves must be found. */
  private static final double ADDING = 1.2;

  private static final double REMOVING = 2.5;

  /** For each row of a file in which deleted rows are looked up. */
  private static final double SKIPPING = 0.2;

  /**
   * From this share on it is worth reading an overwritten table, to learn how much of it differs.
   */
  private static final double WORTH_NETTING = 0.2;

  static Effort of(List<Leaf> leaves, Reads reads) {
    Effort byFiles = of(leaves, reads, reads::changeSize);
    return byFiles.share < WORTH_NETTING ? byFiles : of(leaves, reads, reads::netChangeSize);
  }

  private static Effort of(List<Leaf> leaves, Reads reads, Function<Leaf, ChangeSize> sizes) {
    long allRows = allRows(leaves, reads);
    long changed = 0;
    long cancelled = 0;
    double share = 0;
    for (Leaf leaf : leaves) {
      ChangeSize size = sizes.apply(leaf);
      changed += size.rows();
      cancelled += size.cancelled();
      share +=
          (ADDING * size.added() + REMOVING * size.removed()) / Math.max(1, reads.liveRows(leaf))
              + (SKIPPING * size.touched() + size.cancelled()) / Math.max(1, allRows);
    }
    return new Effort(changed, cancelled, allRows, share);
  }

  static long allRows(List<Leaf> leaves, Reads reads) {
    return leaves.stream().mapToLong(reads::liveRows).sum();
  }
}
