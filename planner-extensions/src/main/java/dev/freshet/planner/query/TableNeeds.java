package dev.freshet.planner.query;

import dev.freshet.connectors.format.ViewDefinition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;
/** The columns and rows that a query needs of one base table, over all its scans of it. */
@Internal
public record TableNeeds(Schema columns, Expression filter) {
  /** One for each table, in order. */
  public static List<TableNeeds> of(RelNode tree, List<ViewDefinition.BaseTable> tables) {
    List<TableNeeds> needs = new ArrayList<>(Collections.nCopies(tables.size(), new TableNeeds(new Schema(), Expressions.alwaysFalse())));
    collect(tree, null, tables, needs);
    return needs;
  }

  private static void collect(RelNode node, @Nullable RelNode parent, List<ViewDefinition.BaseTable> tables, List<TableNeeds> needs) {
    ScanUse.of(node, tables).ifPresentOrElse(use -> {
      TableNeeds before = needs.get(use.table());
      List<Types.NestedField> columns = tables.get(use.table()).schema().columns().stream()
          .filter(column -> use.columns().contains(column) || before.columns().columns().contains(column)).toList();
      needs.set(use.table(), new TableNeeds(new Schema(columns), Expressions.or(before.filter(), use.filterUnder(parent))));
    }, () -> node.getInputs().forEach(input -> collect(input, node, tables, needs)));
  }
}
