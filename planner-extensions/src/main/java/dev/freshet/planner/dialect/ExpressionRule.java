package dev.freshet.planner.dialect;

import java.util.EnumSet;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlIntervalLiteral;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlUnresolvedFunction;
import org.apache.calcite.sql.SqlWindow;

/** Walks an expression from its leaves up, and hands each call to the rule for its kind. */
final class ExpressionRule {
  private static final Set<String> RANDOM = Set.of("RAND", "RAND_INTEGER", "UUID");

  final DateRule dates;
  private final Respelling statement;

  /** A node may stand in several places, as the value of a {@code CASE} does. */
  private final IdentityHashMap<SqlNode, SqlNode> done = new IdentityHashMap<>();

  ExpressionRule(Respelling statement) {
    this.statement = statement;
    this.dates = new DateRule(statement.types, statement.dialect);
  }

  SqlNode apply(SqlNode node, Scope scope) {
    SqlNode result = done.get(node);
    if (result == null) {
      result = respell(node, scope);
      done.put(node, result);
      done.put(result, result);
    }
    return result;
  }

  void orderKeys(SqlNodeList keys, Scope scope) {
    Trees.replaceChildren(
        keys,
        key -> OrderKey.of(key).map(value -> apply(value, scope)).in(statement.dialect).node());
  }

  private SqlNode respell(SqlNode node, Scope scope) {
    if (node instanceof SqlIdentifier name) {
      return name.isStar() ? name : name(name, scope);
    } else if (node instanceof SqlIntervalLiteral interval) {
      return Intervals.literal(interval);
    } else if (node.isA(SqlKind.QUERY)) {
      return subquery(node, scope);
    } else if (node instanceof SqlWindow window) {
      apply(window.getPartitionList(), scope);
      orderKeys(window.getOrderList(), scope);
      Stream.of(window.getLowerBound(), window.getUpperBound())
          .filter(Objects::nonNull)
          .forEach(bound -> apply(bound, scope));
      return window;
    } else if (node instanceof SqlCall call) {
      return call(call, scope);
    }
    Trees.replaceChildren(node, item -> apply(item, scope));
    return node;
  }

  /** A name that is no column may be an alias from the select list. */
  private SqlNode name(SqlIdentifier name, Scope scope) {
    Optional<Column> column = scope.resolve(name);
    column.ifPresent(found -> statement.types.declare(name, found.type()));
    if (column.isPresent()
        || !name.isSimple()
        || !scope.knowsAllColumns()
        || statement.types.of(name) != null) {
      return name;
    }
    return Scope.pick(scope.aliases.keySet(), alias -> alias, name, 0, true)
        .map(scope.aliases::get)
        // A copy of it would draw another value.
        .filter(value -> !Trees.contains(value, node -> RANDOM.contains(Trees.nameOf(node))))
        .orElse(name);
  }

  /**
   * For a call whose meaning depends on a value's type, which must not be guessed. Where all
   * columns are known, a value without a type is not valid, and Flink says why.
   */
  private void requireType(SqlCall call, SqlNode value) {
    if ((value instanceof SqlIdentifier || value instanceof SqlCall)
        && statement.hasUntypedTable
        && !statement.catalogs.hasMissed()
        && statement.types.of(value) == null) {
      throw Trees.refusal(
          value,
          "The argument of " + Trees.nameOf(call),
          "has no known type beside this table function. Cast it.");
    }
  }

  private SqlNode subquery(SqlNode query, Scope scope) {
    QueryRule.Result result = statement.queries.closed(query, scope);
    List<Column> columns = result.columns();
    if (columns != null && columns.size() == 1) {
      statement.types.declare(result.node(), columns.get(0).type());
    }
    return result.node();
  }

  private SqlNode call(SqlCall call, Scope scope) {
    if (AggregateRule.takes(call, statement.catalogs)) {
      return new AggregateRule(statement, call, scope).apply();
    } else if (Trees.isForm(call, "UNNEST")) {
      throw Trees.refusal(call, "UNNEST", "can stand only in FROM or in a select list.");
    }
    boolean isUsers = statement.catalogs.isUsers(call);
    if (!isUsers) {
      DateRule.quoteUnit(call);
      Optional<SqlNode> ofAge = IntervalCalls.fieldOfAge(call, statement.catalogs);
      if (ofAge.isPresent()) {
        return apply(ofAge.get(), scope);
      }
    }
    if (call.isA(EnumSet.of(SqlKind.DOT, SqlKind.ARGUMENT_ASSIGNMENT))) {
      call.setOperand(0, apply(call.operand(0), scope));
      return call;
    }
    Trees.replaceChildren(call, operand -> apply(operand, scope));
    if (isUsers) {
      return call;
    }
    new ScalarRule(statement.types, call).narrowCounts();
    Optional<SqlNode> onDates = dates.apply(call);
    if (onDates.isPresent() || dates.dependsOnType(call)) {
      call.getOperandList().forEach(operand -> requireType(call, operand));
    }
    SqlNode result =
        onDates
            .or(
                () ->
                    statement.dialect == Dialect.POSTGRES
                        ? new PostgresRule(statement.types, call).apply()
                        : Optional.empty())
            .or(() -> new ScalarRule(statement.types, call).apply())
            .orElse(call);
    if (result == call && call.getOperator() instanceof SqlUnresolvedFunction) {
      Set<String> respelled = new HashSet<>(ScalarRule.names());
      respelled.addAll(DateRule.NAMES);
      respelled.addAll(AggregateRule.NAMES);
      statement.catalogs.requireFunction(call, respelled);
    }
    return result instanceof SqlCall typed ? statement.coercion.apply(typed) : result;
  }
}
