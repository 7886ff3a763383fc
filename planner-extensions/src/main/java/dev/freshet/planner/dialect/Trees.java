package dev.freshet.planner.dialect;

import static java.util.Objects.requireNonNull;

import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.sql.JoinConditionType;
import org.apache.calcite.sql.JoinType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlCharStringLiteral;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlFunctionCategory;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlUnresolvedFunction;
import org.apache.calcite.sql.SqlUtil;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.sql.util.SqlShuttle;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.jspecify.annotations.Nullable;

/** Builds and inspects syntax trees. */
final class Trees {
  private static final int MOST_TEMPLATES = 1000;
  private static final int MOST_COPIES = 200_000;
  private static final Map<String, SqlNode> TEMPLATES = new ConcurrentHashMap<>();

  private Trees() {}

  /**
   * The tree of a template, with the given trees for {@code $1}, {@code $2} and so on. They are not
   * copied until {@link #unshare}. New nodes take the position of {@code at}, so that an error
   * points to what the user wrote.
   */
  static SqlNode sql(SqlNode at, String template, SqlNode... arguments) {
    if (TEMPLATES.size() > MOST_TEMPLATES) {
      TEMPLATES.clear();
    }
    SqlParserPos pos = at.getParserPosition();
    SqlShuttle fill =
        new Copier() {
          @Override
          SqlParserPos placeOf(SqlNode node) {
            return pos;
          }

          @Override
          public SqlNode visit(SqlIdentifier name) {
            return name.isSimple() && name.getSimple().matches("\\$\\d")
                ? arguments[name.getSimple().charAt(1) - '1']
                : name.clone(pos);
          }
        };
    return requireNonNull(TEMPLATES.computeIfAbsent(template, Grammar::template).accept(fill));
  }

  /** Gives each place its own nodes, since Flink's validator keeps facts by a node's identity. */
  static void unshare(SqlNode tree) {
    unshare(tree, Collections.newSetFromMap(new IdentityHashMap<>()), new Copier());
  }

  private static void unshare(SqlNode node, Set<SqlNode> seen, Copier copier) {
    replaceChildren(
        node,
        child -> {
          boolean needsItsOwn =
              child instanceof SqlCall || child instanceof SqlIdentifier || isNull(child);
          if (needsItsOwn && !seen.add(child)) {
            return requireNonNull(child.accept(copier));
          }
          unshare(child, seen, copier);
          return child;
        });
  }

  private static class Copier extends SqlShuttle {
    private int calls;

    SqlParserPos placeOf(SqlNode node) {
      return node.getParserPosition();
    }

    @Override
    public SqlNode visit(SqlIdentifier name) {
      return name.clone(placeOf(name));
    }

    @Override
    public SqlNode visit(SqlLiteral literal) {
      return isNull(literal) ? literal.clone(placeOf(literal)) : literal;
    }

    @Override
    public SqlNode visit(SqlNodeList list) {
      return new SqlNodeList(copies(list), placeOf(list));
    }

    @Override
    public SqlNode visit(SqlCall call) {
      if (++calls > MOST_COPIES) {
        throw refusal(call, "This expression", "grows too large. Compute its parts in a subquery.");
      }
      return call.getOperator()
          .createCall(call.getFunctionQuantifier(), placeOf(call), copies(call.getOperandList()));
    }

    private List<@Nullable SqlNode> copies(List<SqlNode> nodes) {
      List<@Nullable SqlNode> copies = new ArrayList<>();
      nodes.forEach(node -> copies.add(node == null ? null : node.accept(this)));
      return copies;
    }
  }

  /** In place, since not all of Flink's nodes can be copied. */
  static void replaceChildren(SqlNode node, UnaryOperator<SqlNode> change) {
    List<SqlNode> children = childrenOf(node);
    for (int i = 0; i < children.size(); i++) {
      SqlNode child = children.get(i);
      SqlNode changed = child == null ? null : change.apply(child);
      if (changed != child && node instanceof SqlCall call) {
        call.setOperand(i, changed);
      } else if (changed != child) {
        children.set(i, changed);
      }
    }
  }

  private static List<SqlNode> childrenOf(SqlNode node) {
    if (node instanceof SqlCall call) {
      return call.getOperandList();
    }
    return node instanceof SqlNodeList list ? list : List.of();
  }

  /** Whether an expression has such a node, outside of its subqueries. */
  static boolean contains(SqlNode expression, Predicate<SqlNode> test) {
    return contains(expression, test, Collections.newSetFromMap(new IdentityHashMap<>()));
  }

  private static boolean contains(SqlNode node, Predicate<SqlNode> test, Set<SqlNode> seen) {
    return seen.add(node)
        && (test.test(node)
            || (!node.isA(SqlKind.QUERY)
                && childrenOf(node).stream()
                    .anyMatch(child -> child != null && contains(child, test, seen))));
  }

  /** In upper case. Empty for what is no call, and for a function with its database's name. */
  static String nameOf(@Nullable SqlNode node) {
    if (!(node instanceof SqlCall call)
        || (call.getOperator() instanceof SqlFunction function
            && !function.getNameAsId().isSimple())) {
      return "";
    }
    return call.getOperator().getName().toUpperCase(Locale.ROOT);
  }

  /** Whether it is the form that the grammar gives this name. */
  static boolean isForm(@Nullable SqlNode node, String name) {
    return node instanceof SqlCall call
        && call.getKind() == SqlKind.OTHER
        && call.getOperator().getName().equals(name);
  }

  static SqlNode operand(SqlNode call, int index) {
    return ((SqlCall) call).operand(index);
  }

  static SqlCall function(SqlNode at, String name, List<SqlNode> arguments) {
    SqlParserPos pos = at.getParserPosition();
    return new SqlUnresolvedFunction(
            new SqlIdentifier(name, pos),
            null,
            null,
            null,
            null,
            SqlFunctionCategory.USER_DEFINED_FUNCTION)
        .createCall(pos, arguments);
  }

  static SqlIdentifier name(SqlNode at, String... parts) {
    return new SqlIdentifier(List.of(parts), at.getParserPosition());
  }

  static SqlNode as(SqlNode value, String... names) {
    List<SqlNode> operands = new ArrayList<>(List.of(value));
    Stream.of(names).forEach(name -> operands.add(name(value, name)));
    return SqlStdOperatorTable.AS.createCall(value.getParserPosition(), operands);
  }

  static SqlSelect select(List<SqlNode> items, @Nullable SqlNode from, @Nullable SqlNode where) {
    SqlParserPos pos = items.get(0).getParserPosition();
    return new SqlSelect(
        pos,
        null,
        new SqlNodeList(items, pos),
        from,
        where,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null);
  }

  static SqlSelect selectAll(SqlNode from, @Nullable SqlNode where) {
    return select(List.of(SqlIdentifier.star(from.getParserPosition())), from, where);
  }

  static SqlNode commaJoin(SqlNode left, SqlNode right) {
    SqlParserPos pos = right.getParserPosition();
    return new SqlJoin(
        pos,
        left,
        SqlLiteral.createBoolean(false, pos),
        JoinType.COMMA.symbol(pos),
        right,
        JoinConditionType.NONE.symbol(pos),
        null);
  }

  static SqlNode text(SqlNode at, String value) {
    return SqlLiteral.createCharString(value, at.getParserPosition());
  }

  static SqlNode number(SqlNode at, long value) {
    SqlParserPos pos = at.getParserPosition();
    SqlNumericLiteral size = SqlLiteral.createExactNumeric(Long.toString(Math.abs(value)), pos);
    return value < 0 ? SqlLiteral.createNegative(size, pos) : size;
  }

  static SqlNode cast(SqlNode value, RelDataType type) {
    String name = FlinkTypeFactory.toLogicalType(type).copy(true).asSerializableString();
    return sql(
        value, "CAST($1 AS " + (SqlTypeUtil.isCharacter(type) ? "STRING" : name) + ")", value);
  }

  static boolean isNull(SqlNode node) {
    return SqlUtil.isNullLiteral(node, false);
  }

  static Optional<String> textOf(SqlNode node) {
    return node instanceof SqlCharStringLiteral literal
        ? Optional.of(literal.getValueAs(String.class))
        : Optional.empty();
  }

  static Optional<Integer> integerOf(SqlNode node) {
    return Optional.of(node)
        .filter(SqlNumericLiteral.class::isInstance)
        .map(number -> ((SqlNumericLiteral) number).toValue())
        .filter(digits -> digits.matches("-?\\d{1,9}"))
        .map(Integer::valueOf);
  }

  /** As in: DISTINCT ON at line 1, column 8 needs a key. */
  static StatementException refusal(SqlNode at, String construct, String rest) {
    SqlParserPos pos = at.getParserPosition();
    return new StatementException(
        "%s at line %d, column %d %s"
            .formatted(construct, pos.getLineNum(), pos.getColumnNum(), rest));
  }
}
