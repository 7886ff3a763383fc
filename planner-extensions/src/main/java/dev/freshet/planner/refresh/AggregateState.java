package dev.freshet.planner.refresh;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.tools.RelBuilder;
import org.apache.calcite.util.ImmutableBitSet;
import org.jspecify.annotations.Nullable;

/**
 * Splits an aggregate into totals that can be merged, and a projection that makes its result of
 * them.
 *
 * <pre>
 * Aggregate(k, AVG(v))   becomes   Project(k, sum / count)
 *                                    Aggregate(k, COUNT(*), COUNT(v), SUM(v))
 * </pre>
 */
final class AggregateState {
  private record Total(SqlAggFunction function, @Nullable RexNode argument) {}

  private final Aggregate aggregate;
  private final RelBuilder builder;
  private final RexBuilder rex;
  private final List<Total> totals =
      new ArrayList<>(List.of(new Total(SqlStdOperatorTable.COUNT, null)));
  private final List<Function<RelNode, RexNode>> results = new ArrayList<>();

  AggregateState(Aggregate aggregate, RelBuilder builder) {
    this.aggregate = aggregate;
    this.builder = builder;
    this.rex = builder.getRexBuilder();
    aggregate.getAggCallList().forEach(call -> results.add(split(call)));
  }

  /** The groups, their number of rows, and the other totals. */
  RelNode query() {
    List<RexNode> columns = new ArrayList<>();
    aggregate
        .getGroupSet()
        .forEach(column -> columns.add(rex.makeInputRef(aggregate.getInput(), column)));
    totals.stream()
        .map(Total::argument)
        .filter(argument -> argument != null && !columns.contains(argument))
        .forEachOrdered(columns::add);
    if (columns.isEmpty()) {
      columns.add(builder.literal(0));
    }
    RelNode input =
        LogicalProject.create(
            aggregate.getInput(), List.of(), columns, (List<String>) null, Set.of());
    List<AggregateCall> calls =
        totals.stream()
            .map(
                total ->
                    Weights.call(
                        total.function(),
                        input,
                        aggregate.getGroupCount(),
                        total.argument() == null
                            ? List.of()
                            : List.of(columns.indexOf(total.argument()))))
            .toList();
    return LogicalAggregate.create(
        input, List.of(), ImmutableBitSet.range(aggregate.getGroupCount()), null, calls);
  }

  RelNode resultFrom(RelNode stored) {
    List<RexNode> columns =
        new ArrayList<>(
            rex.identityProjects(stored.getRowType()).subList(0, aggregate.getGroupCount()));
    results.forEach(result -> columns.add(result.apply(stored)));
    return Weights.project(stored, columns, aggregate.getRowType());
  }

  private Function<RelNode, RexNode> split(AggregateCall call) {
    RexNode value = argument(call);
    SqlKind kind = call.getAggregation().getKind();
    if (kind == SqlKind.COUNT) {
      return total(SqlStdOperatorTable.COUNT, value);
    } else if (kind != SqlKind.SUM && kind != SqlKind.SUM0 && kind != SqlKind.AVG) {
      return total(call.getAggregation(), value);
    }
    RelDataType type = requireNonNull(value).getType();
    boolean widens = kind == SqlKind.AVG && !SqlTypeUtil.isDecimal(type);
    Function<RelNode, RexNode> count = total(SqlStdOperatorTable.COUNT, value);
    Function<RelNode, RexNode> sum =
        total(
            SqlStdOperatorTable.SUM,
            widens
                ? rex.makeAbstractCast(
                    nullable(SqlTypeUtil.isIntType(type) ? SqlTypeName.BIGINT : SqlTypeName.DOUBLE),
                    value)
                : value);
    RelDataType resultType = rex.getTypeFactory().createTypeWithNullability(call.getType(), true);
    return stored -> {
      RexNode total = sum.apply(stored);
      RexNode result =
          kind != SqlKind.AVG
              ? total
              : rex.makeCall(
                  widens ? total.getType() : resultType,
                  SqlStdOperatorTable.DIVIDE,
                  List.of(total, count.apply(stored)));
      return rex.makeCall(
          resultType,
          SqlStdOperatorTable.CASE,
          List.of(
              builder.equals(count.apply(stored), rex.makeBigintLiteral(BigDecimal.ZERO)),
              kind == SqlKind.SUM0
                  ? rex.makeAbstractCast(resultType, builder.literal(0))
                  : rex.makeNullLiteral(resultType),
              Weights.cast(rex, result, resultType)));
    };
  }

  /**
   * The call's argument, which is null in the rows that it passes over. {@code COUNT(*)} has none.
   */
  private @Nullable RexNode argument(AggregateCall call) {
    List<RexNode> arguments =
        call.getArgList().stream()
            .<RexNode>map(column -> rex.makeInputRef(aggregate.getInput(), column))
            .toList();
    List<RexNode> tests =
        new ArrayList<>(arguments.stream().skip(1).map(builder::isNotNull).toList());
    if (call.hasFilter()) {
      tests.add(rex.makeInputRef(aggregate.getInput(), call.filterArg));
    }
    if (tests.isEmpty()) {
      return arguments.isEmpty() ? null : arguments.get(0);
    }
    RexNode value = arguments.isEmpty() ? builder.literal(1) : arguments.get(0);
    return rex.makeCall(
        SqlStdOperatorTable.CASE,
        RexUtil.composeConjunction(rex, tests),
        value,
        rex.makeNullLiteral(value.getType()));
  }

  private Function<RelNode, RexNode> total(SqlAggFunction function, @Nullable RexNode argument) {
    Total total = new Total(function, argument);
    if (!totals.contains(total)) {
      totals.add(total);
    }
    int column = aggregate.getGroupCount() + totals.indexOf(total);
    return stored -> rex.makeInputRef(stored, column);
  }

  private RelDataType nullable(SqlTypeName name) {
    return rex.getTypeFactory()
        .createTypeWithNullability(rex.getTypeFactory().createSqlType(name), true);
  }
}
