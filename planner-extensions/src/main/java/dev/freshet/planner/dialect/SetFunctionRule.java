package dev.freshet.planner.dialect;

import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.jspecify.annotations.Nullable;

/**
 * Moves {@code UNNEST} and {@code GENERATE_SERIES} from a select list into its {@code FROM}.
 *
 * <pre>
 * SELECT k, UNNEST(list) + 1 FROM t
 *
 * SELECT k, $element + 1 FROM t, UNNEST(list) AS $set ($element)
 * </pre>
 */
final class SetFunctionRule {
  private static final String ELEMENT = "$element";

  private final Respelling statement;
  private final SqlSelect select;
  private final Scope scope;
  private final boolean applies;
  private @Nullable SqlNode array;

  SetFunctionRule(Respelling statement, SqlSelect select, Scope scope, List<SqlNode> items) {
    this.statement = statement;
    this.select = select;
    this.scope = scope;
    this.applies = items.stream().anyMatch(item -> Trees.contains(item, this::isSetFunction));
    // These see the rows before the function multiplies them, which a join would not let them.
    if (applies
        && (select.getGroup() != null
            || select.getQualify() != null
            || items.stream().anyMatch(statement.catalogs::aggregates))) {
      throw Trees.refusal(
          select,
          "The SELECT",
          "has UNNEST or GENERATE_SERIES beside a grouping or a window. Move it into FROM.");
    }
  }

  boolean applies() {
    return applies;
  }

  private boolean isSetFunction(SqlNode node) {
    return Trees.isForm(node, "UNNEST")
        || (Trees.nameOf(node).equals("GENERATE_SERIES")
            && !statement.catalogs.isUsers((SqlCall) node));
  }

  SqlNode replace(SqlNode item) {
    if (!applies || item.isA(SqlKind.QUERY)) {
      return item;
    } else if (!isSetFunction(item)) {
      Trees.replaceChildren(item, this::replace);
      return item;
    } else if (array != null) {
      throw Trees.refusal(
          item, "A second " + Trees.nameOf(item), "is not supported. Move it into FROM.");
    }
    Trees.replaceChildren(item, argument -> statement.expressions.apply(argument, scope));
    SqlNode elements =
        Trees.isForm(item, "UNNEST")
            ? Trees.operand(item, 0)
            : statement.expressions.dates.series((SqlCall) item);
    array = elements;
    SqlNode element = Trees.name(item, ELEMENT);
    statement.types.declare(
        element,
        () ->
            Optional.ofNullable(statement.types.of(elements))
                .map(RelDataType::getComponentType)
                .orElse(null));
    return element;
  }

  void joinTo(FromRule from) {
    if (array != null) {
      SqlNode unnest = SqlStdOperatorTable.UNNEST.createCall(array.getParserPosition(), array);
      SqlNode rows = from.apply(Trees.as(unnest, "$set", ELEMENT));
      select.setFrom(select.getFrom() == null ? rows : Trees.commaJoin(select.getFrom(), rows));
    }
  }
}
