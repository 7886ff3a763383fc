package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.diff.RowBounds;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUnknownAs;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.DateString;
import org.apache.calcite.util.NlsString;
import org.apache.calcite.util.Sarg;
import org.apache.calcite.util.TimestampString;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * Turns a condition into an Iceberg filter that passes at least the rows that the condition does.
 */
final class IcebergFilter {
  /** Iceberg walks a filter by recursion, and a longer list would prune little. */
  private static final int MAX_BRANCHES = 200;

  private final List<Types.NestedField> columns;

  private IcebergFilter(List<Types.NestedField> columns) {
    this.columns = columns;
  }

  /** {@code columns} are what the condition's input references stand for. */
  static Expression of(RexNode condition, List<Types.NestedField> columns) {
    return new IcebergFilter(columns).convert(condition);
  }

  private Expression convert(RexNode node) {
    if (!(node instanceof RexCall call)) {
      return Expressions.alwaysTrue();
    }
    List<RexNode> operands = call.getOperands();
    return switch (call.getKind()) {
      case AND ->
          operands.stream().map(this::convert).reduce(Expressions.alwaysTrue(), Expressions::and);
      case OR -> anyOf(operands.stream().map(this::convert).toList());
      case IS_NULL -> isNull(operands.get(0));
      case SEARCH -> search(operands.get(0), (RexLiteral) operands.get(1));
      case EQUALS, LESS_THAN, LESS_THAN_OR_EQUAL, GREATER_THAN, GREATER_THAN_OR_EQUAL ->
          Expressions.and(
              compare(call.getKind(), operands.get(0), operands.get(1)),
              compare(call.getKind().reverse(), operands.get(1), operands.get(0)));
      default -> Expressions.alwaysTrue();
    };
  }

  private static Expression anyOf(List<Expression> branches) {
    return branches.size() > MAX_BRANCHES
        ? Expressions.alwaysTrue()
        : branches.stream().reduce(Expressions.alwaysFalse(), Expressions::or);
  }

  private Optional<Types.NestedField> column(RexNode node) {
    return node instanceof RexInputRef ref
        ? Optional.of(columns.get(ref.getIndex())).filter(column -> RowBounds.prunes(column.type()))
        : Optional.empty();
  }

  private Expression isNull(RexNode operand) {
    return column(operand)
        .<Expression>map(column -> Expressions.isNull(column.name()))
        .orElse(Expressions.alwaysTrue());
  }

  /**
   * Reads the ranges itself: Calcite's expansion of them can pad a list's shorter strings with
   * spaces.
   */
  private Expression search(RexNode operand, RexLiteral literal) {
    Sarg<?> sarg = requireNonNull(literal.getValueAs(Sarg.class));
    List<Expression> branches = new ArrayList<>();
    for (var range : sarg.rangeSet.asRanges()) {
      Object low = range.hasLowerBound() ? range.lowerEndpoint() : null;
      Object high = range.hasUpperBound() ? range.upperEndpoint() : null;
      branches.add(
          low != null && low.equals(high)
              ? compare(SqlKind.EQUALS, operand, low, literal.getType())
              : Expressions.and(
                  compare(SqlKind.GREATER_THAN_OR_EQUAL, operand, low, literal.getType()),
                  compare(SqlKind.LESS_THAN_OR_EQUAL, operand, high, literal.getType())));
    }
    if (sarg.nullAs == RexUnknownAs.TRUE) {
      branches.add(isNull(operand));
    }
    return anyOf(branches);
  }

  private Expression compare(SqlKind kind, RexNode left, RexNode right) {
    return right instanceof RexLiteral literal
        ? compare(kind, left, literal.getValueAs(Comparable.class), literal.getType())
        : Expressions.alwaysTrue();
  }

  private Expression compare(
      SqlKind kind, RexNode operand, @Nullable Object constant, RelDataType constantType) {
    // Flink orders strings by UTF-16 in some places and by their bytes in others.
    return column(operand)
        .filter(column -> kind == SqlKind.EQUALS || column.type().typeId() != Type.TypeID.STRING)
        .<Expression>flatMap(
            column ->
                value(constant, constantType, column.type())
                    .map(
                        value ->
                            switch (kind) {
                              case EQUALS -> Expressions.equal(column.name(), value);
                              case LESS_THAN -> Expressions.lessThan(column.name(), value);
                              case LESS_THAN_OR_EQUAL ->
                                  Expressions.lessThanOrEqual(column.name(), value);
                              case GREATER_THAN -> Expressions.greaterThan(column.name(), value);
                              default -> Expressions.greaterThanOrEqual(column.name(), value);
                            }))
        .orElse(Expressions.alwaysTrue());
  }

  /** The constant as a value of the column's type, where it is exactly one. */
  private static Optional<Object> value(@Nullable Object constant, RelDataType sqlType, Type type) {
    if (constant instanceof BigDecimal number && SqlTypeUtil.isExactNumeric(sqlType)) {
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
    if (constant instanceof DateString date && type.typeId() == Type.TypeID.DATE) {
      return Optional.of((int) LocalDate.parse(date.toString()).toEpochDay());
    }
    if (constant instanceof NlsString text && type.typeId() == Type.TypeID.STRING) {
      return Optional.of(text.getValue());
    }
    if (constant instanceof TimestampString time
        && sqlType.getSqlTypeName() == SqlTypeName.TIMESTAMP
        && sqlType.getPrecision() <= 6
        && type.equals(Types.TimestampType.withoutZone())) {
      return Optional.of(
          DateTimeUtil.microsFromTimestamp(LocalDateTime.parse(time.toString().replace(' ', 'T'))));
    }
    return Optional.empty();
  }
}
