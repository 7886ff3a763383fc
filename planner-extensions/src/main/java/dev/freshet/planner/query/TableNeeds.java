package dev.freshet.planner.query;

import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.statement.StatementException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Finds the columns and rows that a query needs of each base table and each index, over all its
 * scans of it.
 */
@Internal
public final class TableNeeds {
  private TableNeeds() {}

  /** A base table, by its place in the view's definition, read directly or through an index. */
  public record AccessPath(int table, ScanUse.@Nullable Index index) {}

  /** Each table's direct path comes first, in order, even if no scan uses it. */
  public static Map<AccessPath, Selection> of(RelNode tree, List<ViewDefinition.BaseTable> tables) {
    Map<AccessPath, Selection> needs = new LinkedHashMap<>();
    IntStream.range(0, tables.size())
        .forEach(table -> needs.put(new AccessPath(table, null), nothing()));
    collect(tree, null, tables, needs);
    return needs;
  }

  private static Selection nothing() {
    return new Selection(new Schema(), Expressions.alwaysFalse(), new RollingWindow(List.of()));
  }

  private static void collect(
      RelNode node,
      @Nullable RelNode parent,
      List<ViewDefinition.BaseTable> tables,
      Map<AccessPath, Selection> needs) {
    Optional<ScanUse> scan = ScanUse.of(node, tables);
    if (scan.isEmpty()) {
      node.getInputs().forEach(input -> collect(input, node, tables, needs));
      return;
    }
    ScanUse use = scan.get();
    for (Types.NestedField column : use.columns()) {
      if (!StoredTypes.isReadable(column)) {
        throw new StatementException(
            "column "
                + column.name()
                + " of table "
                + tables.get(use.table()).name()
                + " is of type "
                + column.type()
                + ", which Flink cannot read. Leave it out.");
      }
    }
    Selection before = needs.getOrDefault(use.accessPath(), nothing());
    List<Types.NestedField> columns =
        Stream.concat(
                tables.get(use.table()).schema().columns().stream(), Stream.of(RollingWindow.TIME))
            .filter(
                column ->
                    use.columns().contains(column) || before.columns().columns().contains(column))
            .toList();
    Expression filter = use.filterUnder(parent);
    boolean same = ExpressionParser.toJson(before.filter()).equals(ExpressionParser.toJson(filter));
    needs.put(
        use.accessPath(),
        new Selection(
            new Schema(columns),
            same ? filter : Expressions.or(before.filter(), filter),
            before.window().with(use.window())));
  }
}
