package dev.freshet.planner.refresh;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.ValueCodec;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.catalog.ContextResolvedFunction;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.functions.bridging.BridgingSqlFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.inference.InputTypeStrategies;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.table.types.inference.TypeStrategies;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.utils.DataTypeUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns a nested value into bytes and back, so that Flink can group on it. It refuses to for a map.
 */
@Internal
public final class Packing extends ScalarFunction {
  private final LogicalType type;
  private final boolean packs;
  private transient @Nullable ValueCodec codec;

  private Packing(LogicalType type, boolean packs) {
    this.type = type.copy(true);
    this.packs = packs;
  }

  static boolean isNeeded(RelDataType type) {
    return LogicalTypeChecks.hasNested(
        FlinkTypeFactory.toLogicalType(type), inner -> inner.is(LogicalTypeRoot.MAP));
  }

  /** Packs a value of the type, or unpacks bytes into one. */
  static RexNode call(RelOptCluster cluster, RelDataType type, boolean packs, RexNode value) {
    SqlOperator function =
        BridgingSqlFunction.of(
            cluster,
            ContextResolvedFunction.anonymous(
                new Packing(FlinkTypeFactory.toLogicalType(type), packs)));
    return cluster.getRexBuilder().makeCall(function, value);
  }

  public @Nullable Object eval(@Nullable Object value) {
    if (codec == null) {
      codec = new ValueCodec(type, false, false);
    }
    if (!packs) {
      return codec.read(new ByteSource((byte[]) requireNonNull(value)));
    }
    ByteSink bytes = new ByteSink();
    codec.write(value, bytes);
    return bytes.toArray();
  }

  @Override
  public TypeInference getTypeInference(DataTypeFactory types) {
    DataType value = DataTypeUtils.toInternalDataType(type);
    return TypeInference.newBuilder()
        .inputTypeStrategy(InputTypeStrategies.explicitSequence(packs ? value : DataTypes.BYTES()))
        .outputTypeStrategy(TypeStrategies.explicit(packs ? DataTypes.BYTES() : value))
        .build();
  }
}
