package dev.freshet.planner.continuous;

import dev.freshet.operators.route.Route;
import dev.freshet.operators.stage.Stage;
import dev.freshet.planner.query.QueryPlanner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.codegen.CalcCodeGenerator$;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import org.apache.flink.table.runtime.generated.GeneratedFunction;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * A continuous plan as the job runs it: its stages, in an order in which each follows those that
 * feed it, and the routes that join them. The view's writer is not among them, and has the next
 * number.
 *
 * <p>It leans on Flink's {@code CalcCodeGenerator}.
 */
@Internal
public final class Dataflow {
  /** In {@link Step#feeders}, the source. */
  public static final int SOURCE = -1;

  /** A stage, with the numbers of the stages that feed it. */
  public record Step(String name, Stage stage, Set<Integer> feeders) {}

  private final QueryPlanner planner;
  private final List<PlanNode.Stateful> operators = new ArrayList<>();
  private final IdentityHashMap<PlanNode, Integer> numbers = new IdentityHashMap<>();
  private final Map<Integer, List<Route>> stageRoutes = new HashMap<>();
  private final Map<Integer, List<Route>> tableRoutes = new HashMap<>();
  private final List<Route> unitRoutes = new ArrayList<>();
  private final Map<Integer, Set<Integer>> feeders = new HashMap<>();

  /**
   * {@code writerEntry} gives the route into the writer, from its number and the query's row type.
   */
  public Dataflow(
      ContinuousPlan plan, QueryPlanner planner, BiFunction<Integer, RowType, Route> writerEntry) {
    this.planner = planner;
    number(plan.root());
    for (int stage = 0; stage < operators.size(); stage++) {
      List<PlanNode.Feed> feeds = operators.get(stage).feeds();
      for (int input = 0; input < feeds.size(); input++) {
        connect(
            feeds.get(input).input(),
            new Route.Edge(stage, input, feeds.get(input).layout()),
            stage);
      }
    }
    connect(
        plan.root(),
        writerEntry.apply(
            operators.size(), FlinkTypeFactory.toLogicalRowType(plan.root().rowType())),
        operators.size());
  }

  public List<Step> steps() {
    return IntStream.range(0, operators.size())
        .mapToObj(
            number -> {
              PlanNode.Stateful node = operators.get(number);
              List<Boolean> provided =
                  node.feeds().stream()
                      .map(feed -> feed.arrival() == PlanNode.Arrival.PROVIDED)
                      .toList();
              return new Step(
                  node.label(),
                  new Stage(
                      node.operator(),
                      provided,
                      new Route.Fork(stageRoutes.getOrDefault(number, List.of()))),
                  feedersOf(number));
            })
        .toList();
  }

  /** Each stage has a feeder, if only to learn of the ends of epochs. */
  public Set<Integer> feedersOf(int stage) {
    return feeders.getOrDefault(stage, Set.of(SOURCE));
  }

  public Route tableRoute(int table) {
    return new Route.Fork(tableRoutes.getOrDefault(table, List.of()));
  }

  public Route unitRoute() {
    return new Route.Fork(unitRoutes);
  }

  private void number(PlanNode node) {
    if (node instanceof PlanNode.Compute compute) {
      number(compute.input());
    } else if (node instanceof PlanNode.UnionAll union) {
      union.inputs().forEach(this::number);
    } else if (node instanceof PlanNode.Stateful stateful && !numbers.containsKey(node)) {
      stateful.feeds().forEach(feed -> number(feed.input()));
      numbers.put(node, operators.size());
      operators.add(stateful);
    }
  }

  /** Makes the node's rows take the route, which ends at the given stage. */
  private void connect(PlanNode node, Route route, int stage) {
    if (node instanceof PlanNode.Compute compute) {
      connect(
          compute.input(),
          compute.changesNothing() ? route : new Route.Compute(generate(compute), route),
          stage);
      return;
    }
    if (node instanceof PlanNode.UnionAll union) {
      union.inputs().forEach(input -> connect(input, route, stage));
      return;
    }
    int feeder = numbers.getOrDefault(node, SOURCE);
    feeders.computeIfAbsent(stage, unused -> new TreeSet<>()).add(feeder);
    if (node instanceof PlanNode.Scan scan) {
      tableRoutes.computeIfAbsent(scan.table(), unused -> new ArrayList<>()).add(route);
    } else if (node instanceof PlanNode.Unit) {
      unitRoutes.add(route);
    } else {
      stageRoutes.computeIfAbsent(feeder, unused -> new ArrayList<>()).add(route);
    }
  }

  private GeneratedFunction<FlatMapFunction<RowData, RowData>> generate(PlanNode.Compute compute) {
    RowType output =
        RowType.of(
            compute.projects().stream()
                .map(project -> FlinkTypeFactory.toLogicalType(project.getType()))
                .toArray(LogicalType[]::new));
    return CalcCodeGenerator$.MODULE$.generateFunction(
        FlinkTypeFactory.toLogicalRowType(compute.input().rowType()),
        "Compute",
        output,
        GenericRowData.class,
        JavaScalaConversionUtil.toScala(compute.projects()),
        scala.Option.apply(compute.condition()),
        planner.config(),
        planner.classLoader());
  }
}
