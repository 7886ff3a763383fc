package dev.freshet.planner.continuous;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.annotation.Internal;

/** Prints a continuous plan for {@code EXPLAIN}. */
@Internal
public final class PlanText {
  private static final Pattern LITERAL_OR_COLUMN = Pattern.compile("'[^']*'|(?<![\\w$])\\$(\\d+)");

  private final StringBuilder text = new StringBuilder();
  private final IdentityHashMap<PlanNode, Integer> printed = new IdentityHashMap<>();

  /** The inputs that an earlier operator of the same stage takes too. */
  private final Set<PlanNode.Feed> shared = Collections.newSetFromMap(new IdentityHashMap<>());

  private final IdentityHashMap<PlanNode, Integer> stageOf = new IdentityHashMap<>();

  private PlanText(PlanNode root) {
    List<List<PlanNode.Stateful>> stages = Fusion.stages(root);
    for (int stage = 0; stage < stages.size(); stage++) {
      List<PlanNode.Feed> seen = new ArrayList<>();
      for (PlanNode.Stateful member : stages.get(stage)) {
        stageOf.put(member, stage + 1);
        for (PlanNode.Feed feed : member.feeds()) {
          if (stages.get(stage).size() > 1 && seen.stream().anyMatch(feed::givesSameBytes)) {
            shared.add(feed);
          }
          seen.add(feed);
        }
      }
    }
  }

  public static String of(PlanNode root) {
    PlanText plan = new PlanText(root);
    plan.print(root, 0);
    return plan.text.toString();
  }

  private void print(PlanNode node, int depth) {
    if (node instanceof PlanNode.Scan scan) {
      line(depth, scan.label());
    } else if (node instanceof PlanNode.Unit) {
      line(depth, "OneRow");
    } else if (node instanceof PlanNode.Unnest unnest) {
      line(depth, unnest.outer() ? "OuterUnnest" : "Unnest");
      print(unnest.input(), depth + 1);
    } else if (node instanceof PlanNode.UnionAll union) {
      line(depth, "UnionAll");
      union.inputs().forEach(input -> print(input, depth + 1));
    } else if (node instanceof PlanNode.Compute compute) {
      printCompute(compute, depth);
    } else if (node instanceof PlanNode.Stateful stateful) {
      Integer earlier = printed.putIfAbsent(node, printed.size());
      line(
          depth,
          (earlier == null ? "" : "Reused ") + stateful.label() + " in stage " + stageOf.get(node));
      if (earlier == null) {
        stateful.feeds().forEach(feed -> printFeed(feed, depth + 1));
      }
    }
  }

  private void printCompute(PlanNode.Compute compute, int depth) {
    if (compute.changesNothing()) {
      print(compute.input(), depth);
      return;
    }
    RelDataType input = compute.input().rowType();
    line(
        depth,
        "Compute(select="
            + compute.projects().stream().map(project -> named(project.toString(), input)).toList()
            + (compute.condition() == null
                ? ""
                : ", where=[" + named(compute.condition().toString(), input) + "]")
            + ")");
    print(compute.input(), depth + 1);
  }

  private void printFeed(PlanNode.Feed feed, int depth) {
    if (feed.arrival() == PlanNode.Arrival.PRESERVED) {
      print(feed.input(), depth);
      return;
    }
    String order = order(feed);
    boolean provided = feed.arrival() == PlanNode.Arrival.PROVIDED;
    line(
        depth,
        (shared.contains(feed) ? "Shared " : "")
            + (provided ? "LocalityProvider" : "Shuffle")
            + "(keys="
            + columns(feed.input(), feed.layout().key())
            + (provided && !order.equals("[]") ? ", order=" + order : "")
            + (provided && feed.sorted() ? ", merges" : "")
            + ")");
    print(feed.input(), depth + 1);
  }

  private void line(int depth, String label) {
    text.append("  ".repeat(depth)).append(label).append('\n');
  }

  static String columns(PlanNode node, List<Integer> columns) {
    return columns.stream().map(node.rowType().getFieldNames()::get).toList().toString();
  }

  static String partitionAndOrder(PlanNode.Feed feed) {
    return "partition=" + columns(feed.input(), feed.layout().key()) + ", order=" + order(feed);
  }

  private static String order(PlanNode.Feed feed) {
    return feed.layout().order().stream()
        .skip(feed.layout().keyed())
        .map(
            field ->
                feed.input().rowType().getFieldNames().get(field.index())
                    + (field.descending() ? " DESC" : "")
                    + (field.nullsLast() == field.descending()
                        ? ""
                        : field.nullsLast() ? " NULLS LAST" : " NULLS FIRST"))
        .toList()
        .toString();
  }

  static String named(String expression, RelDataType input) {
    return named(expression, input.getFieldNames());
  }

  /** Puts names in the place of Calcite's {@code $0}, {@code $1} and so on. */
  static String named(String expression, List<String> names) {
    return LITERAL_OR_COLUMN
        .matcher(expression)
        .replaceAll(
            match ->
                Matcher.quoteReplacement(
                    match.group(1) == null
                        ? match.group()
                        : names.get(Integer.parseInt(match.group(1)))));
  }
}
