package dev.freshet.planner.query;

import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.format.IndexDefinition;
import dev.freshet.connectors.format.ViewDefinition;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rex.RexInputRef;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A scan with the choice of columns right above it.
 *
 * @param table the base table's place in the view's definition
 * @param columns the table's columns that it gives, in order
 */
@Internal
public record ScanUse(
    int table, List<Types.NestedField> columns, @Nullable Index index, RollingWindow window) {
  /**
   * The index that serves a scan, and whether no expression above it can fail before the first
   * operator with state.
   */
  public record Index(IndexDefinition definition, boolean cannotFail) {}

  public TableNeeds.AccessPath accessPath() {
    return new TableNeeds.AccessPath(table, index);
  }

  /** Empty unless the node is a scan, or a choice of a scan's columns. */
  public static Optional<ScanUse> of(RelNode node, List<ViewDefinition.BaseTable> tables) {
    if (node instanceof BoundScan bound) {
      return Optional.of(bound.use());
    }
    if (node instanceof TableScan scan) {
      List<String> name = scan.getTable().getQualifiedName();
      return IntStream.range(0, tables.size())
          .filter(i -> tables.get(i).identifier().toList().equals(name))
          .mapToObj(i -> new ScanUse(i, tables.get(i).schema().columns(), null, RollingWindow.NONE))
          .findAny();
    }
    if (node instanceof Project project
        && project.getInput() instanceof TableScan
        && project.getProjects().stream().allMatch(RexInputRef.class::isInstance)) {
      return of(project.getInput(), tables)
          .map(
              scan ->
                  new ScanUse(
                      scan.table(),
                      project.getProjects().stream()
                          .map(ref -> scan.columns().get(((RexInputRef) ref).getIndex()))
                          .toList(),
                      null,
                      RollingWindow.NONE));
    }
    return Optional.empty();
  }

  /** The filter for a scan whose parent is the given node. */
  public Expression filterUnder(@Nullable RelNode parent) {
    return parent instanceof Filter filter
        ? IcebergFilter.of(filter.getCondition(), columns)
        : Expressions.alwaysTrue();
  }
}
