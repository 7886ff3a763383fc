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
 * @param removedShare of the result's rows
 */
record Effort(
    long changedRows, long cancelledRows, long allRows, double share, double removedShare) {
  /** The work for a changed row, in rows of a whole computation. One that leaves must be found. */
  private static final double ADDING = 1.2;

  private static final double REMOVING = 2.5;

  /** The same for a row that leaves a stored result, in which it is found by its values. */
  private static final double FINDING = 60;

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
    double removed = 0;
    for (Leaf leaf : leaves) {
      ChangeSize size = sizes.apply(leaf);
      changed += size.rows();
      cancelled += size.cancelled();
      removed += (double) size.removed() / Math.max(1, reads.liveRows(leaf) + size.removed());
      share +=
          (ADDING * size.added() + REMOVING * size.removed()) / Math.max(1, reads.liveRows(leaf))
              + (SKIPPING * size.touched() + size.cancelled()) / Math.max(1, allRows);
    }
    return new Effort(changed, cancelled, allRows, share, Math.min(1, removed));
  }

  /** With the work on the view and its companions, which hold so many rows. */
  Effort withStored(long rows) {
    return new Effort(
        changedRows,
        cancelledRows,
        allRows,
        share + FINDING * removedShare * rows / Math.max(1, allRows),
        removedShare);
  }

  static long allRows(List<Leaf> leaves, Reads reads) {
    return leaves.stream().mapToLong(reads::liveRows).sum();
  }
}
