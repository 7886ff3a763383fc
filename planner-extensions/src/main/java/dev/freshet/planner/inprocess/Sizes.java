package dev.freshet.planner.inprocess;

import dev.freshet.planner.query.JoinKeys;
import dev.freshet.planner.refresh.Scan;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;

/** Guesses which side of a join has fewer rows, so that its keys prune the other. */
final class Sizes {
  /** What bounds a node's rows, the tightest first. */
  enum Bound {
    CHANGE,
    KEYS,
    NONE
  }

  /** {@code rows} are those of the largest table below the node. */
  record Size(Bound bound, long rows) implements Comparable<Size> {
    @Override
    public int compareTo(Size other) {
      return Comparator.comparing(Size::bound).thenComparingLong(Size::rows).compare(this, other);
    }
  }

  private final Map<RelNode, Size> known = new HashMap<>();

  boolean followsAChange(RelNode node) {
    return of(node, Keys.ALL).bound() == Bound.CHANGE;
  }

  Size of(RelNode node, Keys keys) {
    Size size = known.get(node);
    if (size == null) {
      size = whole(node);
      known.put(node, size);
    }
    return size.bound() == Bound.NONE && !keys.isAll() ? new Size(Bound.KEYS, size.rows()) : size;
  }

  private Size whole(RelNode node) {
    if (node instanceof Scan scan) {
      return new Size(scan.isChanges() ? Bound.CHANGE : Bound.NONE, scan.rows());
    }
    List<Size> inputs = node.getInputs().stream().map(input -> of(input, Keys.ALL)).toList();
    if (inputs.isEmpty()) {
      return new Size(Bound.NONE, 0);
    }
    Size deciding = Collections.max(inputs);
    if (node instanceof Join join) {
      boolean hasKeys = !JoinKeys.of(join).keys().isEmpty();
      deciding =
          switch (join.getJoinType()) {
            case INNER -> hasKeys ? Collections.min(inputs) : deciding;
            case SEMI -> hasKeys ? Collections.min(inputs) : inputs.get(0);
            case LEFT, ANTI -> inputs.get(0);
            default -> deciding;
          };
    }
    return new Size(deciding.bound(), inputs.stream().mapToLong(Size::rows).max().orElseThrow());
  }
}
