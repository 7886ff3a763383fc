package dev.freshet.planner.continuous;

import dev.freshet.connectors.format.IndexDefinition;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.query.BoundScan;
import dev.freshet.planner.query.JoinKeys;
import dev.freshet.planner.query.ScanUse;
import dev.freshet.planner.refresh.ColumnFlow;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.calcite.rel.RelCollation;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Window;

/**
 * Reads a table through an index whose leading columns are the keys of the operator above, in any
 * order, and which holds all the columns read.
 *
 * <pre>
 * Aggregate(b, a)                  Aggregate(b, a)
 *   Filter, Project     becomes      Filter, Project
 *     Scan(t)                          BoundScan(index on t(a, b))
 * </pre>
 */
final class IndexRule {
  private final List<ViewDefinition.BaseTable> tables;
  private final List<IndexDefinition> indexes;

  /** The indexes come cheapest first. */
  IndexRule(List<ViewDefinition.BaseTable> tables, List<IndexDefinition> indexes) {
    this.tables = tables;
    this.indexes = indexes;
  }

  RelNode apply(RelNode node) {
    if (indexes.isEmpty() || ScanUse.of(node, tables).isPresent()) {
      return node;
    }
    List<RelNode> inputs = new ArrayList<>();
    for (RelNode input : node.getInputs()) {
      List<Integer> key = keyOf(node, inputs.size());
      inputs.add(
          (key.isEmpty() ? Optional.<RelNode>empty() : indexed(input, key, true))
              .orElseGet(() -> apply(input)));
    }
    return inputs.isEmpty() ? node : node.copy(node.getTraitSet(), inputs);
  }

  private static List<Integer> keyOf(RelNode node, int input) {
    if (node instanceof Aggregate aggregate) {
      return aggregate.getGroupSet().asList();
    } else if (node instanceof Join join) {
      return input == 0 ? JoinKeys.of(join).left() : JoinKeys.of(join).right();
    } else if (node instanceof Window window) {
      Window.Group group = window.groups.get(0);
      return group.keys.isEmpty() ? ascendingKeys(group.orderKeys) : group.keys.asList();
    }
    return node instanceof Sort sort && sort.fetch != null
        ? ascendingKeys(sort.getCollation())
        : List.of();
  }

  /** An index helps a ranking over all rows only where it runs the same way. */
  private static List<Integer> ascendingKeys(RelCollation order) {
    return order.getFieldCollations().stream()
        .limit(1)
        .filter(field -> !field.getDirection().isDescending())
        .map(RelFieldCollation::getFieldIndex)
        .toList();
  }

  private Optional<RelNode> indexed(RelNode node, List<Integer> key, boolean cannotFail) {
    Optional<ScanUse> scan = ScanUse.of(node, tables);
    if (scan.isPresent()) {
      ScanUse use = scan.get();
      Set<Integer> ids =
          key.stream()
              .map(column -> use.columns().get(column).fieldId())
              .collect(Collectors.toSet());
      return indexes.stream()
          .filter(index -> index.tableUuid().equals(tables.get(use.table()).uuid()))
          .filter(
              index ->
                  index.keyIds().size() >= ids.size()
                      && ids.containsAll(index.keyIds().subList(0, ids.size())))
          .filter(index -> index.covers(use.columns()))
          .findFirst()
          .map(
              index ->
                  new BoundScan(
                      node.getCluster(),
                      node.getRowType(),
                      new ScanUse(
                          use.table(),
                          use.columns(),
                          new ScanUse.Index(index, cannotFail),
                          use.window())));
    }
    Optional<RelNode> input = Optional.empty();
    if (node instanceof Filter filter) {
      input =
          indexed(
              filter.getInput(), key, cannotFail && ColumnFlow.cannotFail(filter.getCondition()));
    } else if (node instanceof Project project) {
      List<Integer> below =
          key.stream()
              .flatMap(column -> ColumnFlow.columnOf(project.getProjects().get(column)).stream())
              .toList();
      if (below.size() == key.size()) {
        input =
            indexed(
                project.getInput(),
                below,
                cannotFail && project.getProjects().stream().allMatch(ColumnFlow::cannotFail));
      }
    }
    return input.map(found -> node.copy(node.getTraitSet(), List.of(found)));
  }
}
