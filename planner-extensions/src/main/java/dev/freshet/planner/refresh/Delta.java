package dev.freshet.planner.refresh;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.calcite.rel.RelNode;

/**
 * The plan of a node's change. What a rule returns removes only rows of the old result and adds
 * only rows of the new one, though it may do both to one row.
 *
 * @param rows the node's columns, then the weight
 * @param insertsOnly whether every weight is positive
 * @param origins for some columns, the leaves' changed columns that hold all of their values
 */
record Delta(RelNode rows, boolean insertsOnly, Map<Integer, Set<Reads.Origin>> origins) {
  /** The sum of some changes of one node. Empty if there are none. */
  static Optional<Delta> sum(List<Delta> terms) {
    if (terms.isEmpty()) {
      return Optional.empty();
    }
    Map<Integer, Set<Reads.Origin>> origins = new HashMap<>();
    for (int column : terms.get(0).origins().keySet()) {
      if (terms.stream().allMatch(term -> term.origins().containsKey(column))) {
        origins.put(
            column,
            terms.stream()
                .flatMap(term -> requireNonNull(term.origins().get(column)).stream())
                .collect(Collectors.toSet()));
      }
    }
    return Optional.of(
        new Delta(
            Weights.union(terms.stream().map(Delta::rows).toList()),
            terms.stream().allMatch(Delta::insertsOnly),
            origins));
  }

  /** Without the rows that cancel, which may be of neither the old result nor the new. */
  Delta netted() {
    return insertsOnly ? this : new Delta(Weights.net(rows), false, origins);
  }
}
