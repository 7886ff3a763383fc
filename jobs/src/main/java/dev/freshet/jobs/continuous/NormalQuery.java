package dev.freshet.jobs.continuous;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.KeptPlans;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.continuous.ContinuousPlan;
import dev.freshet.planner.engine.EarlyTotals;
import dev.freshet.planner.engine.JoinOrder;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.RollingWindowRule;
import java.util.List;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.configuration.Configuration;

/** A continuous view's query in normal form, which {@link KeptPlans} holds for its first job. */
record NormalQuery(List<Object> key, QueryPlanner planner, RelNode tree) implements KeptPlans.Plan {
  static NormalQuery take(ViewDefinition definition) {
    List<Object> key = List.of(Json.write(definition.withIndexes(List.of())));
    return ViewService.get()
        .plans()
        .take(
            key,
            NormalQuery.class,
            () -> {
              QueryPlanner planner = QueryPlanner.of(definition, new Configuration());
              return new NormalQuery(
                  key,
                  planner,
                  RollingWindowRule.normalForm(
                      planner.parse(definition.query()), definition.tables(), planner));
            });
  }

  /** With the indexes that the definition has. */
  ContinuousPlan plan(ViewDefinition definition, TableSizes sizes) {
    return ContinuousPlan.of(
        EarlyTotals.apply(
            JoinOrder.apply(tree, definition.tables(), sizes),
            definition.tables(),
            sizes,
            EarlyTotals.IN_STATE),
        definition.tables(),
        definition.indexes().stream().map(ViewDefinition.ChosenIndex::definition).toList(),
        planner,
        planner.config().get(Setting.LOCALITY));
  }

  @Override
  public RelOptCluster cluster() {
    return tree.getCluster();
  }
}
