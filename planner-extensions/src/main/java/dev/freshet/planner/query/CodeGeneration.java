package dev.freshet.planner.query;

import java.util.List;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.codegen.CalcCodeGenerator$;
import org.apache.flink.table.planner.plan.utils.JoinUtil;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import org.apache.flink.table.runtime.generated.GeneratedFunction;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Flink's code for expressions. It leans on {@code CalcCodeGenerator} and {@code JoinUtil}. */
@Internal
public record CodeGeneration(ReadableConfig config, ClassLoader classLoader, RexBuilder rex) {
  /** Flink parses longer code to split it, which takes a tenth of a small refresh's time. */
  public static final int UNSPLIT_LENGTH = 30_000;

  public static CodeGeneration of(QueryPlanner planner) {
    return new CodeGeneration(planner.config(), planner.classLoader(), planner.rex());
  }

  /** For code that sees few rows. */
  public static CodeGeneration unsplit(QueryPlanner planner) {
    return new CodeGeneration(
        new Configuration(planner.config().getConfiguration())
            .set(TableConfigOptions.MAX_LENGTH_GENERATED_CODE, UNSPLIT_LENGTH),
        planner.classLoader(),
        planner.rex());
  }

  public static RowType typeOf(List<RexNode> values) {
    return RowType.of(
        values.stream()
            .map(value -> FlinkTypeFactory.toLogicalType(value.getType()))
            .toArray(LogicalType[]::new));
  }

  public GeneratedFunction<FlatMapFunction<RowData, RowData>> compute(
      RelDataType input, List<RexNode> values, @Nullable RexNode condition) {
    return CalcCodeGenerator$.MODULE$.generateFunction(
        FlinkTypeFactory.toLogicalRowType(input),
        "Compute",
        typeOf(values),
        GenericRowData.class,
        JavaScalaConversionUtil.toScala(new RareValuesRule(rex).apply(values)),
        scala.Option.apply(new RareValuesRule(rex).apply(condition)),
        config,
        classLoader);
  }

  public GeneratedJoinCondition condition(RexNode test, RowType left, RowType right) {
    return JoinUtil.generateConditionFunction(
        config, classLoader, test.accept(new RareValuesRule(rex)), left, right);
  }
}
