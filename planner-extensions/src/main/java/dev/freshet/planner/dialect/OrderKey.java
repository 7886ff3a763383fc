package dev.freshet.planner.dialect;

import java.util.function.UnaryOperator;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.util.Litmus;
import org.jspecify.annotations.Nullable;

/**
 * An item of {@code ORDER BY}, taken apart.
 *
 * @param nullsLast null where the item does not say
 */
record OrderKey(SqlNode value, boolean descending, @Nullable Boolean nullsLast) {
  static OrderKey of(SqlNode item) {
    return switch (item.getKind()) {
      case DESCENDING -> new OrderKey(Trees.operand(item, 0), true, null);
      case NULLS_FIRST, NULLS_LAST -> {
        OrderKey inner = of(Trees.operand(item, 0));
        yield new OrderKey(inner.value, inner.descending, item.getKind() == SqlKind.NULLS_LAST);
      }
      default -> new OrderKey(item, false, null);
    };
  }

  OrderKey map(UnaryOperator<SqlNode> change) {
    return new OrderKey(change.apply(value), descending, nullsLast);
  }

  boolean isOn(SqlNode expression) {
    return value.equalsDeep(expression, Litmus.IGNORE);
  }

  /** Says where nulls go, if the dialect does not put them where Flink does. */
  OrderKey in(Dialect dialect) {
    return dialect == Dialect.POSTGRES && nullsLast == null
        ? new OrderKey(value, descending, !descending)
        : this;
  }

  /** To Flink, nulls are the lowest values. */
  boolean putsNullsLast() {
    return nullsLast == null ? descending : nullsLast;
  }

  SqlNode node() {
    SqlParserPos pos = value.getParserPosition();
    SqlNode directed = descending ? SqlStdOperatorTable.DESC.createCall(pos, value) : value;
    return nullsLast == null
        ? directed
        : (nullsLast ? SqlStdOperatorTable.NULLS_LAST : SqlStdOperatorTable.NULLS_FIRST)
            .createCall(pos, directed);
  }
}
