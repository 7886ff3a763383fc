package dev.freshet.planner.dialect;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlUtil;
import org.apache.calcite.sql.SqlWindow;
import org.apache.calcite.sql.validate.SqlValidatorUtil;
import org.jspecify.annotations.Nullable;

/** Respells one {@code SELECT}, with the {@code ORDER BY} that follows it. */
final class SelectRule {
  private static final Set<SqlKind> GROUPINGS =
      EnumSet.of(
          SqlKind.ROLLUP,
          SqlKind.CUBE,
          SqlKind.GROUPING_SETS,
          SqlKind.ROW,
          SqlKind.GROUP_BY_DISTINCT);

  /** A column of the result, with its expression. */
  record Item(SqlNode value, Column column) {}

  private final Respelling statement;
  private final ExpressionRule expressions;
  private final SqlSelect select;
  private final Scope scope;
  private final FromRule from;

  /** With each star expanded. */
  private final List<Item> items = new ArrayList<>();

  /** The names that the items have or were given. */
  private final Set<String> itemNames = new HashSet<>();

  private boolean hasUnknownStar;

  SelectRule(Respelling statement, SqlSelect select, Scope outer) {
    this.statement = statement;
    this.expressions = statement.expressions;
    this.select = select;
    this.scope = new Scope(outer);
    this.from = new FromRule(statement, scope);
  }

  QueryRule.Result apply(@Nullable SqlOrderBy order) {
    if (select.getFrom() != null) {
      select.setFrom(from.apply(select.getFrom()));
    }
    for (SqlNode node : select.getWindowList()) {
      SqlWindow window = (SqlWindow) expressions.apply(node, scope);
      scope.windows.put(requireNonNull(window.getDeclName()).getSimple(), window);
    }
    SqlNodeList distinctOn = takeDistinctOn();
    selectList();
    if (select.getWhere() != null) {
      select.setWhere(expressions.apply(select.getWhere(), scope));
    }
    groupBy();
    if (select.getHaving() != null) {
      select.setHaving(withAliases(expressions.apply(select.getHaving(), scope)));
    }
    List<Column> columns = hasUnknownStar ? null : items.stream().map(Item::column).toList();
    Scope output = scope.with(columns);
    if (select.getQualify() != null) {
      select.setQualify(expressions.apply(select.getQualify(), output));
    }
    if (order != null) {
      expressions.orderKeys(order.orderList, output);
    }
    if (distinctOn == null && (order == null || !Trees.isForm(order.fetch, "WITH TIES"))) {
      return new QueryRule.Result(
          order == null ? select : QueryRule.around(select, order), columns);
    }
    requireKnownStars(select, "DISTINCT ON or WITH TIES");
    if (distinctOn != null) {
      expressions.apply(distinctOn, output);
    }
    return new RankingRule(statement, select, items, scope).apply(distinctOn, order);
  }

  private @Nullable SqlNodeList takeDistinctOn() {
    SqlNodeList list = select.getSelectList();
    if (!Trees.isForm(list.get(0), "DISTINCT ON")) {
      return null;
    }
    SqlCall keys = (SqlCall) list.remove(0);
    select.setOperand(0, new SqlNodeList(select.getParserPosition()));
    return new SqlNodeList(keys.getOperandList(), keys.getParserPosition());
  }

  private void selectList() {
    List<SqlNode> written = List.copyOf(select.getSelectList());
    SqlNodeList list = select.getSelectList();
    list.clear();
    written.forEach(
        item -> itemNames.add(Objects.toString(SqlValidatorUtil.getAlias(item, -1), "")));
    SetFunctionRule sets = new SetFunctionRule(statement, select, scope, written);
    for (SqlNode item : written) {
      if (Trees.isForm(item, "EXCLUDE")) {
        star((SqlIdentifier) Trees.operand(item, 0), (SqlNodeList) Trees.operand(item, 1), true);
      } else if (item instanceof SqlIdentifier name && name.isStar()) {
        star(name, List.of(), sets.applies());
      } else {
        add(item, sets);
      }
    }
    sets.joinTo(from);
    if (list.isEmpty()) {
      throw Trees.refusal(select, "EXCLUDE", "leaves no column.");
    }
  }

  private void add(SqlNode written, SetFunctionRule sets) {
    SqlNode bare = SqlUtil.stripAs(written);
    String function = Trees.nameOf(AggregateRule.withoutClauses(bare)).toLowerCase(Locale.ROOT);
    SqlNode value = expressions.apply(sets.replace(bare), scope);
    String name = SqlValidatorUtil.getAlias(written, -1);
    if (name == null && isRespelledFunction(bare, value)) {
      name = function;
      for (int suffix = 2; !itemNames.add(name); suffix++) {
        name = function + "_" + suffix;
      }
    }
    SqlNodeList list = select.getSelectList();
    int at = list.size();
    boolean needsAlias = bare != written || (name != null && value != bare);
    list.add(needsAlias ? Trees.as(value, requireNonNull(name)) : value);
    if (bare != written) {
      ((SqlCall) list.get(at)).setOperand(1, Trees.operand(written, 1));
      scope.aliases.putIfAbsent(requireNonNull(name), value);
    }
    Column.Cell cell =
        new Column.Cell(
            () -> SqlUtil.stripAs(list.get(at)),
            to ->
                list.set(
                    at, needsAlias ? Trees.as(to, SqlValidatorUtil.alias(list.get(at), 0)) : to));
    String label = name == null ? SqlUtil.deriveAliasFromOrdinal(items.size()) : name;
    items.add(new Item(value, statement.queries.column(label, cell)));
  }

  /** Such a column keeps the name of the function that was written. */
  private static boolean isRespelledFunction(SqlNode written, SqlNode value) {
    SqlNode inner = AggregateRule.withoutClauses(written);
    return Trees.isForm(written, "UNNEST")
        || (inner instanceof SqlCall call
            && call.getOperator() instanceof SqlFunction
            && !Trees.nameOf(inner).equals(Trees.nameOf(AggregateRule.withoutClauses(value))));
  }

  private Set<String> namesSoFar() {
    return items.stream()
        .map(item -> item.column().name())
        .collect(Collectors.toCollection(HashSet::new));
  }

  private void star(SqlIdentifier star, List<SqlNode> excluded, boolean spelledOut) {
    List<FromRule.Starred> all = from.expand(star);
    hasUnknownStar |= all == null;
    if (spelledOut) {
      requireKnownStars(star, "This use of *");
    } else {
      select.getSelectList().add(star);
    }
    List<FromRule.Starred> kept = new ArrayList<>(Objects.requireNonNullElse(all, List.of()));
    for (SqlNode node : excluded) {
      String name =
          Scope.pick(kept, one -> one.column().name(), (SqlIdentifier) node, 0, true)
              .orElseThrow(() -> Trees.refusal(node, "Column " + node, "is not among those of *."))
              .column()
              .name();
      kept.removeIf(one -> one.column().name().equals(name));
    }
    Set<String> taken = namesSoFar();
    for (FromRule.Starred one : kept) {
      String name =
          SqlValidatorUtil.uniquify(one.column().name(), taken, SqlValidatorUtil.EXPR_SUGGESTER);
      items.add(new Item(one.value(), one.column().named(name)));
      if (spelledOut) {
        select.getSelectList().add(Trees.as(one.value(), name));
      }
    }
  }

  private void requireKnownStars(SqlNode at, String construct) {
    if (hasUnknownStar) {
      throw Trees.refusal(
          at,
          construct,
          "needs the columns of *, which are not known. Check the tables' names, or list the columns.");
    }
  }

  private void groupBy() {
    SqlNodeList keys = select.getGroup();
    if (keys == null) {
      return;
    } else if (keys.size() != 1 || !Trees.isForm(keys.get(0), "GROUP BY ALL")) {
      Trees.replaceChildren(keys, this::groupKey);
      return;
    }
    requireKnownStars(keys.get(0), "GROUP BY ALL");
    keys.clear();
    items.stream()
        .map(Item::value)
        .filter(value -> !statement.catalogs.aggregates(value) && !isConstant(value))
        .forEach(keys::add);
  }

  private SqlNode groupKey(SqlNode key) {
    if (key instanceof SqlNodeList || key.isA(GROUPINGS)) {
      Trees.replaceChildren(key, this::groupKey);
      return key;
    }
    int place = Trees.integerOf(key).orElse(0);
    if (place == 0) {
      SqlNode value = expressions.apply(key, scope);
      // An alias may stand for a bare NULL, which is no key to Flink.
      return Trees.isNull(value) ? Trees.number(key, 0) : value;
    }
    requireKnownStars(key, "GROUP BY " + place);
    SqlNode value = place > 0 && place <= items.size() ? items.get(place - 1).value() : null;
    if (value != null && !statement.catalogs.aggregates(value)) {
      return isConstant(value) ? key : value;
    } else if (statement.dialect == Dialect.POSTGRES) {
      throw Trees.refusal(
          key, "GROUP BY " + place, "must be the place of a column that is no aggregate.");
    }
    // To Flink it is a constant, which puts all rows into one group.
    return key;
  }

  private static boolean isConstant(SqlNode value) {
    return !Trees.contains(value, node -> node instanceof SqlIdentifier || node.isA(SqlKind.QUERY));
  }

  /** In {@code HAVING}, an alias hides a column that the groups do not have. */
  private SqlNode withAliases(SqlNode condition) {
    if (condition instanceof SqlIdentifier name && name.isSimple()) {
      SqlNode aliased = scope.aliases.get(name.getSimple());
      boolean isOwnColumn =
          scope.sources.stream()
              .flatMap(source -> Stream.ofNullable(source.columns()).flatMap(List::stream))
              .anyMatch(column -> column.name().equals(name.getSimple()));
      boolean isGrouped =
          select.getGroup() != null
              && Trees.contains(
                  select.getGroup(),
                  node ->
                      node instanceof SqlIdentifier key && key.names.contains(name.getSimple()));
      return aliased != null && isOwnColumn && !isGrouped ? aliased : condition;
    }
    boolean isClosed =
        condition.isA(SqlKind.QUERY)
            || condition.isA(EnumSet.of(SqlKind.FILTER, SqlKind.WITHIN_GROUP, SqlKind.DOT))
            || statement.catalogs.isAggregate(condition);
    if (!isClosed) {
      Trees.replaceChildren(condition, this::withAliases);
    }
    return condition;
  }
}
