package dev.freshet.planner.dialect;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlUtil;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.SqlWithItem;
import org.jspecify.annotations.Nullable;

/** Walks a query, from its {@code WITH} queries to its {@code ORDER BY}. */
final class QueryRule {
  /** A query in Flink's SQL. Its columns are null where they are not known. */
  record Result(SqlNode node, @Nullable List<Column> columns) {}

  private final Respelling statement;

  QueryRule(Respelling statement) {
    this.statement = statement;
  }

  Result closed(SqlNode query, Scope scope) {
    return closed(query, scope, List.of());
  }

  /** A whole query, whose bare literals get the types of the targets, or else of their column. */
  Result closed(SqlNode query, Scope scope, List<Column> targets) {
    Result result = open(query, scope);
    List<Column> columns = Objects.requireNonNullElse(result.columns(), List.of());
    for (int i = 0; i < columns.size(); i++) {
      statement.coercion.settle(
          columns.get(i), targets.size() == columns.size() ? targets.get(i) : null);
    }
    return result;
  }

  /** Leaves bare literals without a type, which another branch of a union may yet give them. */
  private Result open(SqlNode query, Scope scope) {
    if (query instanceof SqlOrderBy order) {
      return ordered(order.query, order, scope);
    } else if (query instanceof SqlWith with) {
      Result body = open(with.body, declare(with, scope));
      with.body = body.node();
      return new Result(with, body.columns());
    } else if (query instanceof SqlSelect select) {
      return new SelectRule(statement, select, scope).apply(null);
    } else if (query.isA(SqlKind.SET_QUERY)) {
      return setOperation((SqlCall) query, scope);
    } else if (query.getKind() == SqlKind.VALUES) {
      return values((SqlCall) query, scope);
    } else if (query.getKind() == SqlKind.EXPLICIT_TABLE
        && Trees.operand(query, 0) instanceof SqlIdentifier table) {
      return new Result(query, columnsOf(table, scope));
    }
    return new Result(query, null);
  }

  /** Of a {@code WITH} query or a table. */
  @Nullable List<Column> columnsOf(SqlIdentifier table, Scope scope) {
    List<Scope.Source> declared =
        scope.chain().stream()
            .flatMap(level -> level.withQueries.stream())
            .filter(any -> table.isSimple())
            .toList();
    Optional<Scope.Source> query = Scope.pick(declared, Scope.Source::alias, table, 0, false);
    if (query.isEmpty()) {
      query = Scope.pick(declared, Scope.Source::alias, table, 0, true);
      if (query.isEmpty() || statement.catalogs.find(table) != null) {
        return statement.catalogs.columnsOf(table);
      }
    }
    table.setNames(List.of(requireNonNull(query.get().alias())), null);
    return query.get().columns();
  }

  private Scope declare(SqlWith with, Scope outer) {
    Scope scope = outer;
    for (SqlNode node : with.withList) {
      SqlWithItem item = (SqlWithItem) node;
      Result query = closed(item.query, scope);
      item.query = query.node();
      scope = new Scope(scope);
      scope.withQueries.add(
          new Scope.Source(item.name.getSimple(), renamed(query.columns(), item.columnList)));
    }
    return scope;
  }

  /** By the list of names after an alias, if there is one. */
  static @Nullable List<Column> renamed(
      @Nullable List<Column> columns, @Nullable List<SqlNode> names) {
    if (names == null || names.isEmpty()) {
      return columns;
    }
    List<Column> renamed = new ArrayList<>();
    for (int i = 0; i < names.size(); i++) {
      String name = ((SqlIdentifier) names.get(i)).getSimple();
      renamed.add(
          columns != null && columns.size() == names.size()
              ? columns.get(i).named(name)
              : new Column(name, () -> null, List.of()));
    }
    return renamed;
  }

  private Result ordered(SqlNode query, SqlOrderBy order, Scope scope) {
    if (query instanceof SqlSelect select) {
      return new SelectRule(statement, select, scope).apply(order);
    } else if (query instanceof SqlWith with) {
      Result body = ordered(with.body, order, declare(with, scope));
      if (body.node() instanceof SqlOrderBy inner) {
        with.body = inner.query;
        return new Result(around(with, inner), body.columns());
      }
      with.body = body.node();
      return new Result(with, body.columns());
    } else if (Trees.isForm(order.fetch, "WITH TIES")) {
      return ordered(Trees.selectAll(query, null), order, scope);
    }
    Result rows = open(query, scope);
    statement.expressions.orderKeys(order.orderList, scope.with(rows.columns()));
    return new Result(around(rows.node(), order), rows.columns());
  }

  /** The same order and limit, on another query. */
  static SqlNode around(SqlNode query, SqlOrderBy order) {
    return new SqlOrderBy(
        order.getParserPosition(), query, order.orderList, order.offset, order.fetch);
  }

  private Result setOperation(SqlCall call, Scope scope) {
    Result left = open(call.operand(0), scope);
    Result right = open(call.operand(1), scope);
    call.setOperand(0, left.node());
    call.setOperand(1, right.node());
    List<Column> first = left.columns();
    List<Column> second = right.columns();
    if (first == null || second == null || first.size() != second.size()) {
      return new Result(call, first);
    }
    return new Result(
        call,
        IntStream.range(0, first.size())
            .mapToObj(i -> statement.coercion.union(List.of(first.get(i), second.get(i))))
            .toList());
  }

  private Result values(SqlCall values, Scope scope) {
    List<List<Column>> columns = new ArrayList<>();
    for (SqlNode node : values.getOperandList()) {
      SqlCall row = (SqlCall) node;
      Trees.replaceChildren(row, value -> statement.expressions.apply(value, scope));
      for (int i = 0; i < row.operandCount(); i++) {
        int at = i;
        if (columns.size() == i) {
          columns.add(new ArrayList<>());
        }
        Column.Cell cell = new Column.Cell(() -> row.operand(at), to -> row.setOperand(at, to));
        columns.get(i).add(column(SqlUtil.deriveAliasFromOrdinal(i), cell));
      }
    }
    return new Result(values, columns.stream().map(statement.coercion::union).toList());
  }

  Column column(String name, Column.Cell cell) {
    return new Column(name, () -> statement.types.of(cell.get().get()), List.of(cell));
  }
}
