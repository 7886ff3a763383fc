package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.KeptPlans;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.planner.query.QueryPlanner;
import java.util.List;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.iceberg.Schema;

/** A refreshed view's plan, which {@link KeptPlans} holds between refreshes. */
@Internal
public record KeptPlan(List<Object> key, QueryPlanner planner, RefreshPlan plan)
    implements KeptPlans.Plan {
  public static KeptPlan take(
      ViewDefinition definition,
      Schema view,
      RefreshMode mode,
      TableSizes sizes,
      Configuration session,
      long time) {
    Configuration config = BatchJobs.config(session);
    List<Object> key =
        List.of(Json.write(definition), view.asStruct(), mode, sizes, config.toMap());
    return ViewService.get()
        .plans()
        .take(
            key,
            KeptPlan.class,
            () -> {
              QueryPlanner planner = QueryPlanner.of(definition, config);
              return new KeptPlan(
                  key, planner, RefreshPlan.of(definition, view, mode, sizes, planner, time));
            });
  }

  public void giveBack() {
    if (!plan.isForOneTime()) {
      ViewService.get().plans().giveBack(this);
    }
  }

  @Override
  public RelOptCluster cluster() {
    return plan.whole().query().getCluster();
  }
}
