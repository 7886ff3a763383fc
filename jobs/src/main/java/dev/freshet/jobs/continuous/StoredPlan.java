package dev.freshet.jobs.continuous;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.jobs.session.View;
import dev.freshet.planner.continuous.PlanText;
import org.apache.flink.annotation.Internal;

/** The plan of a continuous view that exists, with the indexes and join order that it recorded. */
@Internal
public final class StoredPlan {
  private StoredPlan() {}

  public static String of(View view) {
    return PlanText.of(
        NormalQuery.take(view.definition())
            .plan(view.definition(), TableSizes.of(view.properties()))
            .root());
  }
}
