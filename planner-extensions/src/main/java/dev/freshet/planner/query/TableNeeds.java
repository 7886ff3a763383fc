package dev.freshet.planner.query;

import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.format.ViewDefinition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Finds the columns and rows that a query needs of each base table, over all its scans of it. */
@Internal
public final class TableNeeds {
  private TableNeeds() {}

  /** One for each table, in order. */
  public static List<Selection> of(RelNode tree, List<ViewDefinition.BaseTable> tables) {
    List<Selection> needs =
        new ArrayList<>(
            Collections.nCopies(
                tables.size(), new Selection(new Schema(), Expressions.alwaysFalse())));
    collect(tree, null, tables, needs);
    return needs;
  }

  private static void collect(
      RelNode node,
      @Nullable RelNode parent,
      List<ViewDefinition.BaseTable> tables,
      List<Selection> needs) {
    ScanUse.of(node, tables)
        .ifPresentOrElse(
            use -> {
              Selection before = needs.get(use.table());
              List<Types.NestedField> columns =
                  tables.get(use.table()).schema().columns().stream()
                      .filter(
                          column ->
                              use.columns().contains(column)
                                  || before.columns().columns().contains(column))
                      .toList();
              Expression filter = use.filterUnder(parent);
              needs.set(
                  use.table(),
                  new Selection(
                      new Schema(columns),
                      ExpressionParser.toJson(before.filter())
                              .equals(ExpressionParser.toJson(filter))
                          ? filter
                          : Expressions.or(before.filter(), filter)));
            },
            () -> node.getInputs().forEach(input -> collect(input, node, tables, needs)));
  }
}
