package dev.freshet.planner.query;

import dev.freshet.operators.expression.Condition;
import dev.freshet.operators.expression.Expression;
import dev.freshet.operators.expression.Projection;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.annotation.Internal;

/** Turns Calcite's expressions into ones that run on batches. */
@Internal
public final class ExpressionCompiler {
  private final CodeGeneration code;
  private final RexBuilder rex;

  private ExpressionCompiler(CodeGeneration code, RexBuilder rex) {
    this.code = code;
    this.rex = rex;
  }

  public static ExpressionCompiler of(QueryPlanner planner) {
    CodeGeneration code = CodeGeneration.of(planner);
    return new ExpressionCompiler(code, code.rex());
  }

  public Projection projection(RelDataType input, List<? extends RexNode> columns) {
    return Projection.of(
        columns.stream()
            .map(column -> new Translation(code, rex, input).explained(column))
            .toList());
  }

  public Condition condition(RelDataType input, RexNode test) {
    return conjunct(input, test).condition();
  }

  /**
   * The conjuncts, in an order in which it is safe to apply one after another. Those that cannot
   * fail come first, the cheapest leading, and are joined where they read the same columns. The
   * others keep their order, since an earlier one may guard a later one.
   */
  public List<Condition> conditions(RelDataType input, RexNode test) {
    Map<ImmutableBitSet, List<RexNode>> safe = new LinkedHashMap<>();
    List<Condition> fallible = new ArrayList<>();
    for (RexNode each : RelOptUtil.conjunctions(test)) {
      Conjunct conjunct = conjunct(input, each);
      if (conjunct.mayFail()) {
        fallible.add(conjunct.condition());
      } else {
        safe.computeIfAbsent(RelOptUtil.InputFinder.bits(each), read -> new ArrayList<>())
            .add(each);
      }
    }
    return Stream.concat(
            safe.entrySet().stream()
                .sorted(Comparator.comparingInt(group -> cost(input, group.getKey())))
                .map(group -> condition(input, RexUtil.composeConjunction(rex, group.getValue()))),
            fallible.stream())
        .toList();
  }

  /** A rough cost of decoding and testing some columns. */
  private static int cost(RelDataType input, ImmutableBitSet columns) {
    return columns.asList().stream()
        .mapToInt(
            column -> SqlTypeUtil.isString(input.getFieldList().get(column).getType()) ? 3 : 2)
        .sum();
  }

  private record Conjunct(Condition condition, boolean mayFail) {}

  private Conjunct conjunct(RelDataType input, RexNode test) {
    ImmutableBitSet read = RelOptUtil.InputFinder.bits(test);
    RelDataType narrow =
        rex.getTypeFactory()
            .createStructType(
                read.asList().stream().map(i -> input.getFieldList().get(i).getType()).toList(),
                read.asList().stream().map(input.getFieldNames()::get).toList());
    RexNode renumbered =
        test.accept(
            new RexShuttle() {
              @Override
              public RexNode visitInputRef(RexInputRef column) {
                return new RexInputRef(read.indexOf(column.getIndex()), column.getType());
              }
            });
    Translation translation = new Translation(code, rex, narrow);
    Expression translated = translation.explained(renumbered);
    return new Conjunct(
        Condition.of(read.toArray(), translated, translation.mayFail()), translation.mayFail());
  }
}
