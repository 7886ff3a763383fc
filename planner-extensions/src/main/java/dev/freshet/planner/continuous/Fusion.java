package dev.freshet.planner.continuous;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;

/**
 * Groups a plan's operators into stages. An operator joins the stage of the one before it where
 * their key is the same, unless that stage would then wait for its own output by way of another.
 */
final class Fusion {
  /** Each follows those that feed it. */
  private final List<PlanNode.Stateful> operators = new ArrayList<>();

  private final IdentityHashMap<PlanNode, Integer> groupOf = new IdentityHashMap<>();

  private Fusion() {}

  /** The stages and their members, each after those that feed it. */
  static List<List<PlanNode.Stateful>> stages(PlanNode root) {
    Fusion fusion = new Fusion();
    producers(root).forEach(fusion::visit);
    for (PlanNode.Stateful consumer : fusion.operators) {
      consumer.feeds().stream()
          .filter(feed -> feed.arrival() == PlanNode.Arrival.PRESERVED)
          .forEach(feed -> fusion.tryToFuse(producers(feed.input()).get(0), consumer));
    }
    return fusion.order().orElseThrow().stream().map(fusion::members).toList();
  }

  /** The nearest operators with state at or below a node. */
  static List<PlanNode.Stateful> producers(PlanNode node) {
    if (node instanceof PlanNode.Compute compute) {
      return producers(compute.input());
    } else if (node instanceof PlanNode.Unnest unnest) {
      return producers(unnest.input());
    } else if (node instanceof PlanNode.UnionAll union) {
      return union.inputs().stream().flatMap(input -> producers(input).stream()).toList();
    }
    return node instanceof PlanNode.Stateful stateful ? List.of(stateful) : List.of();
  }

  private void visit(PlanNode.Stateful node) {
    if (!groupOf.containsKey(node)) {
      node.feeds().forEach(feed -> producers(feed.input()).forEach(this::visit));
      groupOf.put(node, operators.size());
      operators.add(node);
    }
  }

  private void tryToFuse(PlanNode.Stateful producer, PlanNode.Stateful consumer) {
    IdentityHashMap<PlanNode, Integer> before = new IdentityHashMap<>(groupOf);
    members(group(consumer)).forEach(member -> groupOf.put(member, before.get(producer)));
    if (order().isEmpty()) {
      groupOf.putAll(before);
    }
  }

  private int group(PlanNode node) {
    return requireNonNull(groupOf.get(node));
  }

  private List<PlanNode.Stateful> members(int group) {
    return operators.stream().filter(node -> group(node) == group).toList();
  }

  /** Empty if the groups feed each other in a circle. */
  private Optional<List<Integer>> order() {
    List<Integer> left = new ArrayList<>(operators.stream().map(this::group).distinct().toList());
    List<Integer> order = new ArrayList<>();
    while (!left.isEmpty()) {
      Optional<Integer> ready =
          left.stream().filter(group -> order.containsAll(feeders(group))).findFirst();
      if (ready.isEmpty()) {
        return Optional.empty();
      }
      order.add(ready.get());
      left.remove(ready.get());
    }
    return Optional.of(order);
  }

  /** The groups that send to this one through a shuffle, which may include itself. */
  private List<Integer> feeders(int group) {
    return members(group).stream()
        .flatMap(member -> member.feeds().stream())
        .flatMap(
            feed ->
                producers(feed.input()).stream()
                    .map(this::group)
                    .filter(from -> from != group || feed.arrival() != PlanNode.Arrival.PRESERVED))
        .toList();
  }
}
