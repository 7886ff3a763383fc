package dev.freshet.planner.query;

import dev.freshet.planner.function.FunctionModule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.types.logical.MapType;

/**
 * Keeps functions of arrays, maps and bytes right. Flink gives an array's first element for a slice
 * that ends before it, and pads bytes that are cast to a {@code VARBINARY} with room for more. It
 * also merges comparisons of bytes with constants into an {@code IN} list, in which it finds none.
 */
final class CollectionRule extends RexShuttle {
  private final RelOptCluster cluster;

  CollectionRule(RelOptCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public RexNode visitCall(RexCall original) {
    RexCall call = (RexCall) super.visitCall(original);
    List<RexNode> operands = call.getOperands();
    if (call.isA(SqlKind.SEARCH) && isBytes(operands.get(0))) {
      return RexUtil.expandSearch(cluster.getRexBuilder(), null, call).accept(this);
    }
    if (call.isA(List.of(SqlKind.EQUALS, SqlKind.NOT_EQUALS))
        && operands.stream().allMatch(CollectionRule::isBytes)
        && operands.stream().anyMatch(RexUtil::isConstant)) {
      boolean wanted = call.isA(SqlKind.EQUALS);
      return OwnFunction.call(
          cluster,
          "BYTES_" + call.getKind(),
          values -> Arrays.equals((byte[]) values[0], (byte[]) values[1]) == wanted,
          call.getType(),
          operands);
    }
    int length = call.getType().getPrecision();
    if (Casts.isCast(call)
        && call.getType().getSqlTypeName() == SqlTypeName.VARBINARY
        && length < Integer.MAX_VALUE
        && isBytes(operands.get(0))
        && length < operands.get(0).getType().getPrecision()) {
      return OwnFunction.call(
          cluster,
          "FIRST_BYTES_" + length,
          values ->
              Arrays.copyOf((byte[]) values[0], Math.min(length, ((byte[]) values[0]).length)),
          call.getType(),
          operands);
    }
    return switch (FunctionModule.isUsers(call) ? "" : call.getOperator().getName()) {
      case "ARRAY_SLICE" -> slice(call);
      case "ITEM", "ELEMENT" -> nullIfAbsent(call);
      case "MAP_UNION", "MAP_FROM_ARRAYS" -> asPlainMap(call);
      default -> call;
    };
  }

  /** Where no element may be null, Flink's code gives -1 or the like for one that is not there. */
  private RexNode nullIfAbsent(RexCall call) {
    List<RexNode> operands = new ArrayList<>(call.getOperands());
    RelDataType all = operands.get(0).getType();
    RelDataType element = SqlTypeUtil.isArray(all) ? all.getComponentType() : all.getValueType();
    if (element == null || element.isNullable()) {
      return call;
    }
    RelDataTypeFactory types = cluster.getTypeFactory();
    RelDataType nullable = types.createTypeWithNullability(element, true);
    RelDataType wider =
        SqlTypeUtil.isArray(all)
            ? types.createArrayType(nullable, -1)
            : types.createMapType(all.getKeyType(), nullable);
    operands.set(
        0,
        cluster
            .getRexBuilder()
            .makeAbstractCast(
                types.createTypeWithNullability(wider, all.isNullable()), operands.get(0)));
    return call.clone(call.getType(), operands);
  }

  private static boolean isBytes(RexNode value) {
    return SqlTypeUtil.isBinary(value.getType());
  }

  /** These give a class of map that Flink's other code does not know. */
  private RexNode asPlainMap(RexCall call) {
    MapType type = (MapType) FlinkTypeFactory.toLogicalType(call.getType());
    ArrayData.ElementGetter key = ArrayData.createElementGetter(type.getKeyType().copy(true));
    ArrayData.ElementGetter value = ArrayData.createElementGetter(type.getValueType().copy(true));
    return OwnFunction.call(
        cluster,
        "PLAIN_MAP",
        values -> {
          MapData map = (MapData) values[0];
          Map<Object, Object> entries = new LinkedHashMap<>();
          for (int i = 0; i < map.size(); i++) {
            entries.put(
                key.getElementOrNull(map.keyArray(), i),
                value.getElementOrNull(map.valueArray(), i));
          }
          return new GenericMapData(entries);
        },
        call.getType(),
        List.of(call));
  }

  private RexNode slice(RexCall call) {
    List<RexNode> operands = call.getOperands();
    if (operands.size() < 3
        || (operands.get(2) instanceof RexLiteral end
            && (end.isNull() || RexLiteral.intValue(end) >= -1))) {
      return call;
    }
    RexNode start =
        OwnFunction.call(
            cluster,
            "SLICE_START",
            values -> {
              int size = ((ArrayData) values[0]).size();
              return ((Number) values[2]).intValue() < -size
                  ? size + 1
                  : ((Number) values[1]).intValue();
            },
            cluster
                .getTypeFactory()
                .createTypeWithNullability(
                    cluster.getTypeFactory().createSqlType(SqlTypeName.INTEGER), true),
            operands);
    return call.clone(call.getType(), List.of(operands.get(0), start, operands.get(2)));
  }
}
