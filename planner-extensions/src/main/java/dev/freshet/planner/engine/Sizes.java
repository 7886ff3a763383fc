package dev.freshet.planner.engine;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.batch.ValueRange;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.continuous.TopNRule;
import dev.freshet.planner.query.JoinKeys;
import dev.freshet.planner.query.ScanUse;
import dev.freshet.planner.refresh.ColumnFlow;
import dev.freshet.planner.refresh.Scan;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;

/**
 * Estimates from Iceberg's row counts and column bounds. They choose how a plan runs, and never
 * what it gives.
 */
final class Sizes {
  /** A smaller table's bounds are not worth reading its manifests again. */
  private static final long ROWS_FOR_BOUNDS = 100_000;

  private final boolean followsAChange;
  private final boolean readsBounds;
  private final Function<RelNode, Optional<Size>> recorded;
  private final IdentityHashMap<RelNode, Size> known = new IdentityHashMap<>();

  /**
   * In a plan that follows a change, filters count for nothing. The change should lead each join,
   * since its keys spare reading the other side, and a filter does not.
   */
  Sizes(boolean followsAChange, boolean hasJoins) {
    this.followsAChange = followsAChange;
    this.readsBounds = hasJoins && !followsAChange;
    this.recorded = node -> Optional.empty();
  }

  /** For a tree over a view's base tables. */
  Sizes(List<ViewDefinition.BaseTable> tables, TableSizes sizes) {
    this.followsAChange = false;
    this.readsBounds = false;
    this.recorded =
        node ->
            ScanUse.of(node, tables)
                .map(
                    use -> {
                      TableSizes.Entry table = sizes.tables().get(use.table());
                      return table(
                          node,
                          table.rows(),
                          table.rows(),
                          use.columns().stream()
                              .map(
                                  column ->
                                      Optional.ofNullable(table.ranges().get(column.fieldId())))
                              .toList());
                    });
  }

  boolean followsAChange() {
    return followsAChange;
  }

  Size of(RelNode node) {
    Size size = known.get(node);
    if (size == null) {
      size = recorded.apply(node).orElseGet(() -> estimate(node));
      size = size.withRows(size.rows());
      known.put(node, size);
    }
    return size;
  }

  private Size estimate(RelNode node) {
    if (node instanceof Scan scan) {
      return scan(scan);
    } else if (node instanceof Join join) {
      return join(join);
    } else if (node instanceof Values values) {
      return unknown(node, values.getTuples().size());
    } else if (node instanceof Union) {
      List<Size> inputs = node.getInputs().stream().map(this::of).toList();
      return Collections.max(inputs, Comparator.comparingDouble(Size::rows))
          .withRows(inputs.stream().mapToDouble(Size::rows).sum());
    } else if (node.getInputs().isEmpty()) {
      return unknown(node, 1);
    }
    Size input = of(node.getInput(0));
    if (node instanceof Filter filter) {
      return followsAChange
          ? input
          : input.withRows(input.rows() * new Selectivity(input).of(filter.getCondition()));
    } else if (node instanceof Project project) {
      return new Size(
          input.rows(), project.getProjects().stream().map(each -> column(each, input)).toList());
    } else if (node instanceof Aggregate aggregate) {
      List<Size.Column> keys = input.pick(aggregate.getGroupSet().asList());
      double groups = keys.stream().mapToDouble(Size.Column::distinct).reduce(1, (a, b) -> a * b);
      return padded(node, Math.min(input.rows(), groups), keys);
    } else if (node instanceof Sort sort && sort.fetch != null) {
      return input.withRows(Math.min(input.rows(), (double) TopNRule.number(sort.fetch)));
    } else if (node instanceof Expand expand) {
      return unknown(node, input.rows() * expand.projects().size());
    }
    return padded(node, input.rows(), input.columns());
  }

  private static Size.Column column(RexNode value, Size input) {
    return ColumnFlow.columnOf(value)
        .map(input.columns()::get)
        .orElseGet(() -> Size.Column.unknown(input.rows()));
  }

  private static Size unknown(RelNode node, double rows) {
    return padded(node, rows, List.of());
  }

  private static Size padded(RelNode node, double rows, List<Size.Column> leading) {
    return new Size(
        rows,
        Stream.concat(leading.stream(), Stream.generate(() -> Size.Column.unknown(rows)))
            .limit(node.getRowType().getFieldCount())
            .toList());
  }

  private Size scan(Scan scan) {
    boolean hasRanges = readsBounds && scan.tableRows() >= ROWS_FOR_BOUNDS;
    return table(scan, scan.rows(), scan.tableRows(), hasRanges ? scan.ranges() : List.of());
  }

  private static Size table(
      RelNode scan, long rows, long allRows, List<Optional<ValueRange>> ranges) {
    double tableRows = Math.max(1, (double) allRows);
    List<Size.Column> columns = new ArrayList<>();
    for (RelDataTypeField field : scan.getRowType().getFieldList()) {
      Optional<ValueRange> range =
          field.getIndex() < ranges.size() ? ranges.get(field.getIndex()) : Optional.empty();
      double unit =
          SqlTypeUtil.isDecimal(field.getType()) ? Math.pow(10, field.getType().getScale()) : 1;
      double values = range.map(each -> (each.high() - each.low()) * unit + 1).orElse(tableRows);
      columns.add(new Size.Column(Math.max(1, Math.min(values, tableRows)), tableRows, range));
    }
    return new Size((double) rows, columns);
  }

  private Size join(Join join) {
    Size left = of(join.getLeft());
    Size right = of(join.getRight());
    JoinKeys keys = JoinKeys.of(join);
    double pairs =
        left.rows()
            * right.rows()
            * Size.matchRate(left.pick(keys.left()), right.pick(keys.right()));
    List<Size.Column> columns = new ArrayList<>(left.columns());
    columns.addAll(right.columns());
    if (join.getJoinType() == JoinRelType.INNER) {
      for (JoinKeys.Key key : keys.keys()) {
        Size.Column own = left.columns().get(key.left());
        Size.Column other = right.columns().get(key.right());
        columns.set(key.left(), own.meet(other));
        columns.set(left.columns().size() + key.right(), other.meet(own));
      }
    }
    return switch (join.getJoinType()) {
      case SEMI -> left.withRows(Math.min(left.rows(), pairs));
      case ANTI -> left;
      case INNER -> new Size(pairs, columns);
      case LEFT -> new Size(Math.max(pairs, left.rows()), columns);
      case RIGHT -> new Size(Math.max(pairs, right.rows()), columns);
      case FULL -> new Size(Math.max(pairs, left.rows() + right.rows()), columns);
    };
  }
}
