package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.diff.RowBounds;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.TimestampString;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;

/**
 * Turns a condition into an Iceberg filter that passes at least the rows that the condition does.
 */
@Internal
public final class IcebergFilter {
  private final List<Types.NestedField> columns;

  private IcebergFilter(List<Types.NestedField> columns) {
    this.columns = columns;
  }

  /** {@code columns} are what the condition's input references stand for. */
  public static Expression of(RexNode condition, List<Types.NestedField> columns, RexBuilder rex) {
    return new IcebergFilter(columns).convert(RexUtil.expandSearch(rex, null, condition));
  }

  private Expression convert(RexNode node) {
    if (!(node instanceof RexCall call)) {
      return Expressions.alwaysTrue();
    }
    List<RexNode> operands = call.getOperands();
    return switch (call.getKind()) {
      case AND ->
          operands.stream().map(this::convert).reduce(Expressions.alwaysTrue(), Expressions::and);
      case OR ->
          operands.size() > 200
              ? Expressions.alwaysTrue()
              : operands.stream()
                  .map(this::convert)
                  .reduce(Expressions.alwaysFalse(), Expressions::or);
      case IS_NULL ->
          column(operands.get(0))
              .<Expression>map(column -> Expressions.isNull(column.name()))
              .orElse(Expressions.alwaysTrue());
      case EQUALS, LESS_THAN, LESS_THAN_OR_EQUAL, GREATER_THAN, GREATER_THAN_OR_EQUAL ->
          compare(call.getKind(), operands.get(0), operands.get(1))
              .or(() -> compare(call.getKind().reverse(), operands.get(1), operands.get(0)))
              .orElse(Expressions.alwaysTrue());
      default -> Expressions.alwaysTrue();
    };
  }

  private Optional<Types.NestedField> column(RexNode node) {
    return node instanceof RexInputRef ref
        ? Optional.of(columns.get(ref.getIndex())).filter(column -> RowBounds.prunes(column.type()))
        : Optional.empty();
  }

  private Optional<Expression> compare(SqlKind kind, RexNode left, RexNode right) {
    if (!(right instanceof RexLiteral literal) || literal.isNull()) {
      return Optional.empty();
    }
    // Iceberg orders strings by UTF-16 in some places and by code point in others.
    return column(left)
        .filter(column -> kind == SqlKind.EQUALS || column.type().typeId() != Type.TypeID.STRING)
        .flatMap(
            column ->
                value(literal, column.type())
                    .map(
                        value ->
                            switch (kind) {
                              case EQUALS -> Expressions.equal(column.name(), value);
                              case LESS_THAN -> Expressions.lessThan(column.name(), value);
                              case LESS_THAN_OR_EQUAL ->
                                  Expressions.lessThanOrEqual(column.name(), value);
                              case GREATER_THAN -> Expressions.greaterThan(column.name(), value);
                              default -> Expressions.greaterThanOrEqual(column.name(), value);
                            }));
  }

  /** The literal as a value of the column's type, where it is exactly one. */
  private static Optional<Object> value(RexLiteral literal, Type type) {
    SqlTypeName sqlType = literal.getType().getSqlTypeName();
    if (SqlTypeName.EXACT_TYPES.contains(sqlType)) {
      BigDecimal number = requireNonNull(literal.getValueAs(BigDecimal.class));
      int scale = type instanceof Types.DecimalType decimal ? decimal.scale() : 0;
      if (number.stripTrailingZeros().scale() > scale) {
        return Optional.empty();
      }
      BigInteger whole = number.toBigInteger();
      return switch (type.typeId()) {
        case DECIMAL -> Optional.of(number.setScale(scale));
        case INTEGER -> whole.bitLength() < 32 ? Optional.of(whole.intValue()) : Optional.empty();
        case LONG -> whole.bitLength() < 64 ? Optional.of(whole.longValue()) : Optional.empty();
        default -> Optional.empty();
      };
    }
    if (sqlType == SqlTypeName.DATE && type.typeId() == Type.TypeID.DATE) {
      return Optional.ofNullable(literal.getValueAs(Integer.class));
    }
    if (SqlTypeName.CHAR_TYPES.contains(sqlType) && type.typeId() == Type.TypeID.STRING) {
      return Optional.ofNullable(literal.getValueAs(String.class));
    }
    if (sqlType == SqlTypeName.TIMESTAMP
        && type.equals(Types.TimestampType.withoutZone())
        && literal.getType().getPrecision() <= 6) {
      String text = requireNonNull(literal.getValueAs(TimestampString.class)).toString();
      return Optional.of(
          DateTimeUtil.microsFromTimestamp(LocalDateTime.parse(text.replace(' ', 'T'))));
    }
    return Optional.empty();
  }
}
