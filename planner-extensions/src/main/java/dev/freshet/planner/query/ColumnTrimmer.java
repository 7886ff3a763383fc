package dev.freshet.planner.query;

import org.apache.calcite.rel.RelNode;
import org.apache.calcite.sql2rel.RelFieldTrimmer;
import org.apache.calcite.tools.RelBuilder;
import org.apache.calcite.util.mapping.Mappings;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Calcite's removal of unread columns, mended for a projection that has none. It is called by
 * reflection.
 */
@Internal
public final class ColumnTrimmer extends RelFieldTrimmer {
  private final RelBuilder builder;

  ColumnTrimmer(RelBuilder builder) {
    super(null, builder);
    this.builder = builder;
  }

  @Override
  protected RelFieldTrimmer.TrimResult dummyProject(
      int fieldCount, RelNode input, @Nullable RelNode original) {
    return fieldCount > 0
        ? super.dummyProject(fieldCount, input, original)
        : result(builder.push(input).project().build(), Mappings.createIdentity(0));
  }
}
