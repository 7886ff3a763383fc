package dev.freshet.planner.query;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;

/**
 * A join's condition, taken apart.
 *
 * @param rest what is left of the condition, on the columns of both inputs
 */
@Internal
public record JoinKeys(List<Key> keys, List<RexNode> rest) {
  /** A column of each input. With {@code =} the key is strict, and null matches nothing. */
  public record Key(int left, int right, boolean strict) {}

  public static JoinKeys of(Join join) {
    int leftWidth = join.getLeft().getRowType().getFieldCount();
    List<Key> keys = new ArrayList<>();
    List<RexNode> rest = new ArrayList<>();
    for (RexNode conjunct : RelOptUtil.conjunctions(join.getCondition())) {
      RexNode test =
          conjunct instanceof RexCall call
              ? RelOptUtil.collapseExpandedIsNotDistinctFromExpr(
                  call, join.getCluster().getRexBuilder())
              : conjunct;
      if (test instanceof RexCall call
          && (call.isA(SqlKind.EQUALS) || call.isA(SqlKind.IS_NOT_DISTINCT_FROM))
          && call.getOperands().get(0) instanceof RexInputRef a
          && call.getOperands().get(1) instanceof RexInputRef b
          && (a.getIndex() < leftWidth) != (b.getIndex() < leftWidth)
          && encodeAlike(a.getType(), b.getType())) {
        keys.add(
            new Key(
                Math.min(a.getIndex(), b.getIndex()),
                Math.max(a.getIndex(), b.getIndex()) - leftWidth,
                call.isA(SqlKind.EQUALS)));
      } else {
        rest.add(conjunct);
      }
    }
    return new JoinKeys(keys, rest);
  }

  public List<Integer> left() {
    return keys.stream().map(Key::left).toList();
  }

  public List<Integer> right() {
    return keys.stream().map(Key::right).toList();
  }

  /** An equality that means the same in each of Flink's kinds of join. See {@link JoinKeyRule}. */
  public static RexNode equal(RexBuilder rex, RexNode a, RexNode b, boolean strict) {
    RelDataType common =
        requireNonNull(rex.getTypeFactory().leastRestrictive(List.of(a.getType(), b.getType())));
    return rex.makeCall(
        strict ? SqlStdOperatorTable.EQUALS : SqlStdOperatorTable.IS_NOT_DISTINCT_FROM,
        exact(rex, rex.ensureType(common, a, true)),
        exact(rex, rex.ensureType(common, b, true)));
  }

  private static RexNode exact(RexBuilder rex, RexNode value) {
    RelDataTypeFactory types = rex.getTypeFactory();
    return SqlTypeUtil.isApproximateNumeric(value.getType())
        ? rex.makeAbstractCast(
            types.createTypeWithNullability(
                types.createSqlType(SqlTypeName.VARCHAR, Integer.MAX_VALUE),
                value.getType().isNullable()),
            value)
        : value;
  }

  /** Whether equal values of the two types have equal bytes. */
  private static boolean encodeAlike(RelDataType a, RelDataType b) {
    if ((SqlTypeUtil.isIntType(a) && SqlTypeUtil.isIntType(b))
        || (SqlTypeUtil.isCharacter(a) && SqlTypeUtil.isCharacter(b))
        || (SqlTypeUtil.isBinary(a) && SqlTypeUtil.isBinary(b))) {
      return true;
    }
    if (a.getSqlTypeName() != b.getSqlTypeName()) {
      return false;
    }
    if (SqlTypeUtil.isDecimal(a)) {
      return a.getScale() == b.getScale();
    }
    return SqlTypeUtil.isAtomic(a)
        || FlinkTypeFactory.toLogicalType(a)
            .copy(true)
            .equals(FlinkTypeFactory.toLogicalType(b).copy(true));
  }
}
