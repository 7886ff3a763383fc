package dev.freshet.planner.dialect;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWindow;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.Litmus;
import org.jspecify.annotations.Nullable;

/**
 * Spells {@code DISTINCT ON} and {@code WITH TIES} as a filter on a rank.
 *
 * <pre>
 * SELECT DISTINCT ON (k) v FROM t ORDER BY k, ts DESC
 *
 * SELECT $0 AS v
 * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY $1 ORDER BY $2 DESC) AS $rank
 *       FROM (SELECT v AS $0, k AS $1, ts AS $2 FROM t))
 * WHERE $rank = 1 ORDER BY $1, $2 DESC
 * </pre>
 */
final class RankingRule {
  private static final String RANK = "$rank";

  private final Respelling statement;
  private final SqlSelect select;
  private final List<SelectRule.Item> items;
  private final Scope scope;

  /** The result's expressions, then those that only the keys need. */
  private final List<SqlNode> values = new ArrayList<>();

  RankingRule(Respelling statement, SqlSelect select, List<SelectRule.Item> items, Scope scope) {
    this.statement = statement;
    this.select = select;
    this.items = items;
    this.scope = scope;
  }

  QueryRule.Result apply(@Nullable SqlNodeList distinctOn, @Nullable SqlOrderBy order) {
    boolean withTies = order != null && Trees.isForm(order.fetch, "WITH TIES");
    if (order != null
        && withTies
        && (distinctOn != null || order.offset != null || order.orderList.isEmpty())) {
      throw Trees.refusal(
          order, "WITH TIES", "needs ORDER BY, and takes no OFFSET or DISTINCT ON.");
    } else if (select.getQualify() != null) {
      throw Trees.refusal(
          select.getQualify(),
          "QUALIFY",
          "cannot stand beside DISTINCT ON or WITH TIES. Use a subquery.");
    }
    List<SqlNode> result = new ArrayList<>();
    for (SelectRule.Item item : items) {
      Column column = item.column();
      statement.coercion.settle(column, null);
      result.add(Trees.as(columnAt(values.size()), column.name()));
      values.add(column.cells().isEmpty() ? item.value() : column.cells().get(0).get().get());
    }
    SqlParserPos pos = select.getParserPosition();
    List<SqlNode> partition =
        distinctOn == null ? List.of() : distinctOn.stream().map(this::columnFor).toList();
    List<SqlNode> keys =
        order == null
            ? List.of()
            : order.orderList.stream()
                .map(key -> OrderKey.of(key).map(this::columnFor).node())
                .toList();
    List<SqlNode> within =
        keys.stream().filter(key -> partition.stream().noneMatch(OrderKey.of(key)::isOn)).toList();
    select.setSelectList(
        new SqlNodeList(
            IntStream.range(0, values.size())
                .mapToObj(i -> Trees.as(values.get(i), "$" + i))
                .toList(),
            pos));

    SqlNode rank = Trees.sql(select, withTies ? "RANK() OVER ()" : "ROW_NUMBER() OVER ()");
    SqlWindow window = (SqlWindow) Trees.operand(rank, 1);
    window.setPartitionList(new SqlNodeList(partition, pos));
    // Where any row of a partition will do, its least is the same one at each run.
    window.setOrderList(new SqlNodeList(within.isEmpty() ? comparableColumns() : within, pos));
    SqlNode ranked =
        Trees.select(List.of(SqlIdentifier.star(pos), Trees.as(rank, RANK)), select, null);
    SqlNode most =
        order != null && withTies
            ? Trees.operand(requireNonNull(order.fetch), 0)
            : Trees.number(select, 1);
    SqlNode kept =
        Trees.select(result, ranked, Trees.sql(select, "$1 <= $2", Trees.name(select, RANK), most));
    return new QueryRule.Result(
        order == null
            ? kept
            : new SqlOrderBy(
                pos, kept, new SqlNodeList(keys, pos), order.offset, withTies ? null : order.fetch),
        items.stream().map(item -> item.column().named(item.column().name())).toList());
  }

  private List<SqlNode> comparableColumns() {
    List<SqlNode> columns =
        IntStream.range(0, values.size())
            .filter(i -> statement.types.is(values.get(i), SqlTypeUtil::isAtomic))
            .mapToObj(this::columnAt)
            .toList();
    return columns.isEmpty() ? List.of(columnAt(0)) : columns;
  }

  private SqlNode columnAt(int index) {
    return Trees.name(select, "$" + index);
  }

  /** A key is a place in the select list, a name from it, or an expression. */
  private SqlNode columnFor(SqlNode key) {
    int place = Trees.integerOf(key).orElse(0);
    if (key instanceof SqlNumericLiteral && (place < 1 || place > items.size())) {
      throw Trees.refusal(key, "The number " + key, "is no place in the select list.");
    }
    for (int i = 0; i < items.size(); i++) {
      if (i == place - 1
          || (key instanceof SqlIdentifier name
              && name.names.equals(List.of(items.get(i).column().name())))) {
        return columnAt(i);
      }
    }
    SqlNode value = withoutAliases(key);
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i).equalsDeep(value, Litmus.IGNORE)) {
        return columnAt(i);
      }
    }
    if (select.isDistinct()) {
      throw Trees.refusal(key, "The key", "must be in the select list of SELECT DISTINCT.");
    }
    values.add(value);
    return columnAt(values.size() - 1);
  }

  private SqlNode withoutAliases(SqlNode key) {
    if (key instanceof SqlIdentifier name && name.isSimple() && scope.resolve(name).isEmpty()) {
      return scope.aliases.getOrDefault(name.getSimple(), key);
    } else if (!key.isA(SqlKind.QUERY)) {
      Trees.replaceChildren(key, this::withoutAliases);
    }
    return key;
  }
}
