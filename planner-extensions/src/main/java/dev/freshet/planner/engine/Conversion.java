package dev.freshet.planner.engine;

import dev.freshet.operators.engine.Compute;
import dev.freshet.operators.engine.FilteredScan;
import dev.freshet.operators.engine.Grouping;
import dev.freshet.operators.engine.HashAggregate;
import dev.freshet.operators.engine.Limit;
import dev.freshet.operators.engine.Measured;
import dev.freshet.operators.engine.PartialAggregate;
import dev.freshet.operators.engine.Select;
import dev.freshet.operators.engine.Sorted;
import dev.freshet.operators.engine.Source;
import dev.freshet.operators.engine.Step;
import dev.freshet.operators.engine.TopRows;
import dev.freshet.operators.engine.UnionAll;
import dev.freshet.operators.engine.Unit;
import dev.freshet.operators.engine.Unnested;
import dev.freshet.operators.expression.Condition;
import dev.freshet.operators.row.SortField;
import dev.freshet.operators.row.ValueCodec;
import dev.freshet.planner.continuous.AggregateRule;
import dev.freshet.planner.continuous.PlanNode;
import dev.freshet.planner.continuous.SingleOperator;
import dev.freshet.planner.continuous.TopNRule;
import dev.freshet.planner.query.ExpressionCompiler;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.refresh.ColumnFlow;
import dev.freshet.planner.refresh.Scan;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.calcite.util.mapping.Mappings;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Turns a tree of Calcite's operators into {@link Step}s. It refuses those that it does not list.
 */
final class Conversion {
  /** Up to this many rows, a limit keeps its candidates in memory before it sorts. */
  private static final int FEW_ROWS = 100_000;

  private final RexBuilder rex;
  private final ExpressionCompiler expressions;
  private final Exchanges exchanges;
  private final HashJoinRule joins;
  private final Function<Scan, Source> sources;
  private final @Nullable Analysis analysis;
  private final IdentityHashMap<RelNode, Step> converted = new IdentityHashMap<>();

  /** The nodes that are computed once for several readers. */
  private final Set<RelNode> shared;

  Conversion(
      QueryPlanner planner,
      Sizes sizes,
      Exchanges exchanges,
      Set<RelNode> shared,
      Function<Scan, Source> sources,
      @Nullable Analysis analysis) {
    this.analysis = analysis;
    this.rex = planner.rex();
    this.expressions = ExpressionCompiler.of(planner);
    this.exchanges = exchanges;
    this.joins = new HashJoinRule(planner, expressions, sizes, exchanges);
    this.shared = shared;
    this.sources = sources;
  }

  Step of(RelNode node) {
    Step step = converted.get(node);
    if (step == null) {
      requireKnownTypes(node);
      step = measured(node, operator(node));
      step = shared.contains(node) ? exchanges.once(step) : step;
      converted.put(node, step);
    }
    return step;
  }

  Step measured(RelNode node, Step step) {
    return analysis == null ? step : analysis.measured(node, step);
  }

  private static void requireKnownTypes(RelNode node) {
    for (RowType.RowField field : typeOf(node).getFields()) {
      if (!ValueCodec.supports(field.getType())) {
        throw new Unsupported("A value of type " + field.getType(), "Cast it to another type.");
      }
    }
  }

  private static RowType typeOf(RelNode node) {
    return FlinkTypeFactory.toLogicalRowType(node.getRowType());
  }

  private Step operator(RelNode node) {
    if (node instanceof Scan scan) {
      return new FilteredScan(sources.apply(scan), List.of(), typeOf(scan));
    } else if (node instanceof Filter filter) {
      return filter(filter);
    } else if (node instanceof Project project) {
      return project(project);
    } else if (node instanceof Join join) {
      return join(join, ImmutableBitSet.range(join.getRowType().getFieldCount()).asList());
    } else if (node instanceof Aggregate aggregate
        && aggregate.getGroupType() == Aggregate.Group.SIMPLE) {
      return aggregate(aggregate);
    } else if (node instanceof Sort sort) {
      return sort(sort);
    } else if (node instanceof Window window) {
      return over(window.getInput(), SingleOperator.window(window));
    } else if (node instanceof Correlate correlate) {
      return over(
          correlate.getLeft(), SingleOperator.unnest(correlate).orElseThrow(() -> unknown(node)));
    } else if (node instanceof Union union && union.all) {
      return new UnionAll(
          union.getInputs().stream().map(input -> cast(input, node)).toList(), typeOf(node));
    } else if (node instanceof Expand expand) {
      RelNode input = expand.getInput();
      return compute(of(input), input.getRowType(), expand.projects(), node.getRowType());
    } else if (node instanceof Values values) {
      RelDataType none = node.getCluster().getTypeFactory().builder().build();
      return compute(new Unit(), none, values.getTuples(), node.getRowType());
    }
    throw unknown(node);
  }

  private static Unsupported unknown(RelNode node) {
    return new Unsupported(
        "Operator " + node.getRelTypeName(), "Write the query with joins, GROUP BY and OVER.");
  }

  /** A filter goes into the scan below it, past projections that only pick columns. */
  private Step filter(Filter filter) {
    RelNode input = filter.getInput();
    if (input instanceof Window window && !shared.contains(window)) {
      Optional<PlanNode> ranking = SingleOperator.ranking(filter, window);
      if (ranking.isPresent()) {
        return over(window.getInput(), ranking.get());
      }
    } else if (input instanceof Project project
        && !shared.contains(project)
        && project.getProjects().stream().allMatch(each -> ColumnFlow.columnOf(each).isPresent())) {
      RelNode below =
          LogicalFilter.create(
              project.getInput(), RelOptUtil.pushPastProject(filter.getCondition(), project));
      if (!(project.getInput() instanceof Join) && !(project.getInput() instanceof Window)) {
        return project(
            project.copy(
                project.getTraitSet(), below, project.getProjects(), project.getRowType()));
      }
    }
    return select(of(input), input.getRowType(), filter.getCondition());
  }

  private Step select(Step input, RelDataType type, RexNode condition) {
    List<Condition> conditions = expressions.conditions(type, condition);
    boolean isScan = input instanceof Measured step && step.step() instanceof FilteredScan;
    return (analysis != null && isScan ? analysis.unmeasured(input) : input)
            instanceof FilteredScan scan
        ? scan.and(conditions)
        : new Select(input, conditions);
  }

  /** A join gives only the columns that the projection above it reads. */
  private Step project(Project project) {
    if (project.getInput() instanceof Join join && !shared.contains(join)) {
      requireKnownTypes(join);
      List<Integer> read = RelOptUtil.InputFinder.bits(project.getProjects(), null).asList();
      RelDataType narrow =
          join.getCluster()
              .getTypeFactory()
              .createStructType(read.stream().map(join.getRowType().getFieldList()::get).toList());
      List<RexNode> columns =
          RexUtil.apply(
              Mappings.target(read, join.getRowType().getFieldCount()), project.getProjects());
      return compute(
          measured(join, join(join, read)), narrow, List.of(columns), project.getRowType());
    }
    RelNode input = project.getInput();
    return compute(
        of(input), input.getRowType(), List.of(project.getProjects()), project.getRowType());
  }

  private Step cast(RelNode input, RelNode like) {
    return compute(
        of(input),
        input.getRowType(),
        List.of(rex.identityProjects(input.getRowType())),
        like.getRowType());
  }

  private Step compute(
      Step input,
      RelDataType inputType,
      List<? extends List<? extends RexNode>> rows,
      RelDataType type) {
    List<List<RexNode>> cast = new ArrayList<>();
    for (List<? extends RexNode> row : rows) {
      cast.add(
          type.getFieldList().stream()
              .map(field -> cast(row.get(field.getIndex()), field.getType()))
              .toList());
    }
    List<Integer> copied = new ArrayList<>();
    for (int i = 0; i < type.getFieldCount(); i++) {
      int column = i;
      List<Integer> origins =
          cast.stream()
              .map(row -> ColumnFlow.columnOf(row.get(column)).orElse(-1))
              .distinct()
              .toList();
      copied.add(origins.size() == 1 ? origins.get(0) : -1);
    }
    return new Compute(
        input,
        cast.stream().map(row -> expressions.projection(inputType, row)).toList(),
        copied,
        FlinkTypeFactory.toLogicalRowType(type));
  }

  private RexNode cast(RexNode value, RelDataType type) {
    return SqlTypeUtil.equalSansNullability(rex.getTypeFactory(), type, value.getType())
        ? value
        : rex.makeAbstractCast(type, value);
  }

  private Step join(Join join, List<Integer> output) {
    Optional<RelNode> computed = ComputedKeys.apply(join);
    return computed.isPresent()
        ? Compute.pick(of(computed.get()), output)
        : joins.apply(join, of(join.getLeft()), of(join.getRight()), output);
  }

  private Step aggregate(Aggregate aggregate) {
    Step input = of(aggregate.getInput());
    Grouping grouping =
        new Grouping(
            typeOf(aggregate.getInput()),
            List.copyOf(aggregate.getGroupSet().asList()),
            AggregateRule.calls(aggregate));
    Step rows =
        exchanges.cuts()
            ? exchanges.byKey(new PartialAggregate(input, grouping), grouping.leadingKeys())
            : input;
    return new HashAggregate(rows, grouping, exchanges.cuts(), typeOf(aggregate));
  }

  /** Rows that tie are ordered by their other columns, so a limit always keeps the same ones. */
  private Step sort(Sort sort) {
    List<SortField> order = TopNRule.order(sort.getCollation());
    Step rows = of(sort.getInput());
    if (end(sort) <= FEW_ROWS) {
      rows = new TopRows(rows, order, (int) end(sort));
    }
    return limit(Sorted.by(exchanges.byKey(rows, List.of()), order, false), sort);
  }

  /** For a limit without an order at the top of a query, where any rows will do. */
  Step firstRows(Sort sort) {
    return limit(exchanges.byKey(new Limit(of(sort.getInput()), 0, end(sort)), List.of()), sort);
  }

  /** For a table that only wants each of its files in order. */
  Step sortedInParts(Sort sort) {
    return Sorted.by(of(sort.getInput()), TopNRule.order(sort.getCollation()), true);
  }

  private static Step limit(Step rows, Sort sort) {
    return sort.fetch == null && sort.offset == null
        ? rows
        : new Limit(rows, start(sort), end(sort));
  }

  private static long start(Sort sort) {
    return sort.offset == null ? 0 : TopNRule.number(sort.offset);
  }

  private static long end(Sort sort) {
    return sort.fetch == null
        ? Long.MAX_VALUE
        : start(sort) + Math.min(TopNRule.number(sort.fetch), Long.MAX_VALUE - start(sort));
  }

  /** The steps for what {@link SingleOperator} has planned. */
  private Step over(RelNode input, PlanNode node) {
    RowType type = FlinkTypeFactory.toLogicalRowType(node.rowType());
    if (node instanceof PlanNode.Compute compute) {
      RelDataType inputType = compute.input().rowType();
      Step rows = over(input, compute.input());
      RexNode condition = compute.condition();
      return compute(
          condition == null ? rows : select(rows, inputType, condition),
          inputType,
          List.of(compute.projects()),
          node.rowType());
    } else if (node instanceof PlanNode.Unnest unnest) {
      return new Unnested(over(input, unnest.input()), unnest.numbered(), unnest.outer(), type);
    } else if (node instanceof PlanNode.Stateful stateful) {
      PlanNode.Feed feed = stateful.feeds().get(0);
      Step rows = exchanges.byKey(over(input, feed.input()), feed.layout().key());
      return new Sorted(rows, stateful.operator(), false, type);
    }
    return of(input);
  }
}
