package dev.freshet.planner.inprocess;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.planner.continuous.TopNRule;
import dev.freshet.planner.query.JoinKeys;
import dev.freshet.planner.refresh.ColumnFlow;
import dev.freshet.planner.refresh.Scan;
import dev.freshet.planner.refresh.Weights;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.flink.table.types.logical.RowType;

/**
 * Computes a plan from the top down. Each node is asked only for the rows with some {@link Keys},
 * and passes them on, so a join reads of one side what the other side's rows can match.
 */
final class Evaluation {
  private final Scans scans;
  private final Scalars scalars;
  private final Budget budget;
  private final Sizes sizes = new Sizes();

  /** The delta rules use a change several times. */
  private final Map<RelNode, List<GenericRowData>> whole = new HashMap<>();

  Evaluation(Scans scans, Scalars scalars, Budget budget) {
    this.scans = scans;
    this.scalars = scalars;
    this.budget = budget;
  }

  static boolean knows(RelNode node) {
    return node instanceof Scan
        || node instanceof Filter
        || node instanceof Project
        || node instanceof Expand
        || node instanceof Values
        || node instanceof Aggregate
        || node instanceof Sort
        || (node instanceof Union union && union.all)
        || (node instanceof Join join && join.getJoinType() != JoinRelType.RIGHT);
  }

  /**
   * Exactly the node's rows that have the keys. One too many could be a part of a group, and so a
   * row that never existed.
   */
  List<GenericRowData> rows(RelNode node, Keys keys) {
    if (Thread.interrupted()) {
      throw StatementException.cancelled();
    }
    if (keys.isNone()) {
      return List.of();
    }
    List<GenericRowData> rows = whole.get(node);
    if (rows == null && (keys.isAll() || sizes.followsAChange(node))) {
      rows = atLeast(node, Keys.ALL);
      whole.put(node, rows);
    } else if (rows == null) {
      rows = atLeast(node, keys);
    }
    return keys.isAll() || rows.isEmpty()
        ? rows
        : rows.stream().filter(keys.test(typeOf(node))).toList();
  }

  static RowType typeOf(RelNode node) {
    return FlinkTypeFactory.toLogicalRowType(node.getRowType());
  }

  private List<GenericRowData> atLeast(RelNode node, Keys keys) {
    if (node instanceof Scan scan) {
      return scans.rows(scan, keys);
    } else if (node instanceof Filter filter) {
      RelNode input = filter.getInput();
      return scalars.filter(rows(input, keys), input.getRowType(), filter.getCondition());
    } else if (node instanceof Project project) {
      return project(project.getInput(), project.getProjects(), keys);
    } else if (node instanceof Expand expand) {
      return all(
          expand.projects(), columns -> project(expand.getInput(), cast(columns, node), keys));
    } else if (node instanceof Union) {
      return all(
          node.getInputs(),
          input ->
              project(input, cast(rex(node).identityProjects(input.getRowType()), node), keys));
    } else if (node instanceof Values values) {
      RelDataType none = node.getCluster().getTypeFactory().builder().build();
      return all(
          values.getTuples(),
          tuple -> scalars.project(List.of(new GenericRowData(0)), none, cast(tuple, node)));
    } else if (node instanceof Aggregate aggregate) {
      List<Integer> groups = aggregate.getGroupSet().asList();
      Keys ofGroups = keys.onto(column -> groups.stream().skip(column).findFirst());
      return new Grouping(aggregate, budget).apply(rows(aggregate.getInput(), ofGroups));
    } else if (node instanceof Sort sort) {
      return sorted(sort, rows(sort.getInput(), Keys.ALL));
    }
    return join((Join) node, keys);
  }

  private static <T> List<GenericRowData> all(
      List<T> parts, Function<T, List<GenericRowData>> rows) {
    List<GenericRowData> all = new ArrayList<>();
    parts.forEach(part -> all.addAll(rows.apply(part)));
    return all;
  }

  private static RexBuilder rex(RelNode node) {
    return node.getCluster().getRexBuilder();
  }

  private static List<RexNode> cast(List<? extends RexNode> columns, RelNode node) {
    return node.getRowType().getFieldList().stream()
        .map(field -> Weights.cast(rex(node), columns.get(field.getIndex()), field.getType()))
        .toList();
  }

  private List<GenericRowData> project(RelNode input, List<RexNode> columns, Keys keys) {
    return scalars.project(
        rows(input, keys.onto(column -> ColumnFlow.columnOf(columns.get(column)))),
        input.getRowType(),
        columns);
  }

  private List<GenericRowData> sorted(Sort sort, List<GenericRowData> rows) {
    RowCodec codec =
        new RowCodec(Layout.of(typeOf(sort), List.of(), TopNRule.order(sort.getCollation())));
    ByteSink encoded = new ByteSink();
    return rows.stream()
        .map(
            row -> {
              codec.encode(row, encoded.clear());
              budget.spend(encoded.size());
              return Map.entry(encoded.toArray(), row);
            })
        .sorted(Map.Entry.comparingByKey(Arrays::compareUnsigned))
        .skip(sort.offset == null ? 0 : TopNRule.number(sort.offset))
        .limit(sort.fetch == null ? Long.MAX_VALUE : TopNRule.number(sort.fetch))
        .map(Map.Entry::getValue)
        .toList();
  }

  private List<GenericRowData> join(Join join, Keys wanted) {
    JoinKeys on = JoinKeys.of(join);
    HashJoin matching = new HashJoin(join, on, scalars, budget);
    JoinRelType type = join.getJoinType();
    if (type == JoinRelType.FULL) {
      return matching.apply(rows(join.getLeft(), Keys.ALL), rows(join.getRight(), Keys.ALL));
    }
    int width = join.getLeft().getRowType().getFieldCount();
    Keys ofLeft = wanted.onto(column -> Optional.of(column).filter(own -> own < width));
    Keys ofRight =
        type == JoinRelType.INNER
            ? wanted.onto(column -> Optional.of(column - width).filter(own -> own >= 0))
            : Keys.ALL;
    Keys left = ofLeft.and(across(ofRight, on.right(), on.left()));
    Keys right = ofRight.and(across(ofLeft, on.left(), on.right()));
    boolean leftFirst =
        type == JoinRelType.LEFT
            || type == JoinRelType.ANTI
            || sizes.of(join.getLeft(), left).compareTo(sizes.of(join.getRight(), right)) <= 0;
    RelNode leader = leftFirst ? join.getLeft() : join.getRight();
    List<GenericRowData> first = rows(leader, leftFirst ? left : right);
    if (first.isEmpty()) {
      return first;
    }
    Keys matched = Keys.joining(first, leader.getRowType(), on.keys(), leftFirst);
    return leftFirst
        ? matching.apply(first, rows(join.getRight(), right.and(matched)))
        : matching.apply(rows(join.getLeft(), left.and(matched)), first);
  }

  private static Keys across(Keys keys, List<Integer> own, List<Integer> other) {
    return keys.onto(
        column -> Optional.of(own.indexOf(column)).filter(i -> i >= 0).map(other::get));
  }
}
