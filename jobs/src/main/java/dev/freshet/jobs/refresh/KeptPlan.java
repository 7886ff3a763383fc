package dev.freshet.jobs.refresh;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.planner.query.QueryPlanner;
import java.util.List;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.flink.configuration.Configuration;
import org.apache.iceberg.Schema;

/**
 * A view's plan with the planner that made it, kept from one refresh for the next. Calcite's trees
 * are for one thread at a time, so a user takes the plan out of the cache until it is done.
 */
record KeptPlan(List<Object> key, QueryPlanner planner, RefreshPlan plan) {
  static KeptPlan take(
      ViewDefinition definition,
      Schema view,
      RefreshMode mode,
      TableSizes sizes,
      Configuration session,
      long time) {
    Configuration config = BatchJobs.config(session);
    List<Object> key =
        List.of(Json.write(definition), view.asStruct(), mode, sizes, config.toMap());
    KeptPlan kept = ViewService.get().takePlan(key, KeptPlan.class);
    if (kept != null) {
      // This also tells the present thread, which may be new to Calcite.
      kept.cluster().setMetadataProvider(kept.cluster().getMetadataProvider());
      return kept;
    }
    QueryPlanner planner = QueryPlanner.of(definition, config);
    return new KeptPlan(key, planner, RefreshPlan.of(definition, view, mode, sizes, planner, time));
  }

  /** Not after a failure or a Flink job, either of which may leave something in the planner. */
  void giveBack() {
    if (!plan.isForOneTime()) {
      // Its answers would keep this refresh's tables and files.
      cluster().invalidateMetadataQuery();
      ViewService.get().keepPlan(key, this);
    }
  }

  private RelOptCluster cluster() {
    return plan.whole().query().getCluster();
  }
}
