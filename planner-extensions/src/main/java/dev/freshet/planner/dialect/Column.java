package dev.freshet.planner.dialect;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * A column of a table or of a query.
 *
 * @param type worked out only if a rule asks; it gives null where the type is not known
 * @param cells the select items or {@code VALUES} entries that give the column its values
 */
record Column(String name, Supplier<@Nullable RelDataType> type, List<Cell> cells) {
  /** A place in a tree that holds an expression. */
  record Cell(Supplier<SqlNode> get, Consumer<SqlNode> set) {}

  static List<Column> of(RelDataType row) {
    return row.getFieldList().stream()
        .map(field -> new Column(field.getName(), field::getType, List.of()))
        .toList();
  }

  Column named(String other) {
    return new Column(other, type, List.of());
  }
}
