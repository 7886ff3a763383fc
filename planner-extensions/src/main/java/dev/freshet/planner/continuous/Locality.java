package dev.freshet.planner.continuous;

import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.SortField;
import dev.freshet.operators.row.ValueCodec;
import dev.freshet.planner.query.Unsupported;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Puts a {@code LocalityProvider} before each input of an operator with state, unless that input
 * already has the operator's layout.
 *
 * <pre>
 * Aggregate(k)            Aggregate(k)              Aggregate(k)       Aggregate(k)
 *   Scan        becomes     LocalityProvider(k)  but  Join(k)    stays   Join(k)
 *                             Scan
 * </pre>
 */
final class Locality {
  private final boolean enabled;

  Locality(boolean enabled) {
    this.enabled = enabled;
  }

  /** Feeds an operator that may take its key's columns in any order. */
  PlanNode.Feed feedAnyOrder(PlanNode input, List<Integer> key, List<SortField> withinKey) {
    List<Integer> arranged =
        inheritedOrder(input, key).map(order -> order.stream().map(key::get).toList()).orElse(key);
    return feed(input, arranged, withinKey);
  }

  PlanNode.Feed feed(PlanNode input, List<Integer> key, List<SortField> withinKey) {
    List<Set<Integer>> ordered = keyColumns(input);
    // Under one key for all rows, the order within it is all that counts.
    boolean preserved =
        ordered != null
            && !key.isEmpty()
            && ordered.size() == key.size()
            && IntStream.range(0, key.size()).allMatch(i -> ordered.get(i).contains(key.get(i)));
    Layout layout = Layout.of(FlinkTypeFactory.toLogicalRowType(input.rowType()), key, withinKey);
    return preserved
        ? new PlanNode.Feed(input, layout, PlanNode.Arrival.PRESERVED)
        : feed(input, layout);
  }

  PlanNode.Feed feed(PlanNode input, Layout layout) {
    for (RowType.RowField field : layout.type().getFields()) {
      if (!ValueCodec.supports(field.getType())) {
        throw new Unsupported(
            "Column " + field.getName() + " of type " + field.getType(),
            "Cast it to another type.");
      }
    }
    return new PlanNode.Feed(
        input, layout, enabled ? PlanNode.Arrival.PROVIDED : PlanNode.Arrival.UNORDERED);
  }

  /**
   * The places in {@code key} of the columns that the input is ordered on, if they are all of it.
   */
  static Optional<List<Integer>> inheritedOrder(PlanNode input, List<Integer> key) {
    List<Set<Integer>> ordered = keyColumns(input);
    if (ordered == null || ordered.size() != key.size()) {
      return Optional.empty();
    }
    List<Integer> places = new ArrayList<>();
    for (Set<Integer> carriers : ordered) {
      IntStream.range(0, key.size())
          .filter(i -> carriers.contains(key.get(i)) && !places.contains(i))
          .findFirst()
          .ifPresent(places::add);
    }
    return places.size() == key.size() ? Optional.of(places) : Optional.empty();
  }

  /** For an operator whose output starts with its input's columns. */
  static List<Set<Integer>> keyOf(PlanNode.Feed feed) {
    return feed.layout().key().stream().map(Set::of).toList();
  }

  private static @Nullable List<Set<Integer>> keyColumns(PlanNode node) {
    if (node instanceof PlanNode.Stateful stateful) {
      return stateful.keyColumns();
    }
    if (!(node instanceof PlanNode.Compute compute)) {
      return null;
    }
    List<Set<Integer>> below = keyColumns(compute.input());
    List<RexNode> projects = compute.projects();
    return below == null
        ? null
        : below.stream()
            .map(
                carriers ->
                    IntStream.range(0, projects.size())
                        .filter(
                            i ->
                                projects.get(i) instanceof RexInputRef ref
                                    && carriers.contains(ref.getIndex()))
                        .boxed()
                        .collect(Collectors.toSet()))
            .toList();
  }
}
