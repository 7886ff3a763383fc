package dev.freshet.jobs.parameter;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Clock;
import dev.freshet.connectors.sink.GatedSink;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.operations.ModifyOperation;
import org.apache.flink.table.operations.SinkModifyOperation;
import org.apache.iceberg.flink.FlinkCatalog;
import org.apache.iceberg.flink.FlinkDynamicTableFactory;
import org.apache.iceberg.flink.IcebergTableSink;

/**
 * Gives a streaming {@code INSERT} into an Iceberg table the checkpoints and commits that the
 * parameters ask for.
 */
@Internal
public final class StreamingInserts {
  private static final String COMMIT_INTERVAL = "commit_checkpoint_interval";

  /** For the buffers of window operators. */
  private static final int MANAGED_MEBIBYTES = 32;

  private StreamingInserts() {}

  /**
   * {@code checkpoints} are those of the environment that the operations will run in, which may
   * outlive them.
   */
  public static List<Transformation<?>> translate(
      Session session,
      List<ModifyOperation> operations,
      CheckpointConfig checkpoints,
      Function<List<ModifyOperation>, List<Transformation<?>>> flink) {
    if (checkpoints.getCheckpointInterval() == Clock.RARELY.toMillis()) {
      checkpoints.disableCheckpointing();
    }
    boolean usersOwn =
        checkpoints.isCheckpointingEnabled()
            || session.config().contains(CheckpointingOptions.CHECKPOINTING_INTERVAL);
    List<ModifyOperation> paced = new ArrayList<>();
    for (ModifyOperation operation : operations) {
      Optional<ModifyOperation> gated =
          operation instanceof SinkModifyOperation insert
              ? gate(session, insert, usersOwn, !checkpoints.isCheckpointingEnabled() && !usersOwn)
              : Optional.empty();
      if (gated.isPresent() && !usersOwn) {
        checkpoints.setCheckpointInterval(Clock.RARELY.toMillis());
      }
      paced.add(gated.orElse(operation));
    }
    List<Transformation<?>> sinks = flink.apply(paced);
    session
        .cluster()
        .sliver(MANAGED_MEBIBYTES)
        .filter(unused -> !paced.equals(operations))
        .ifPresent(
            slots ->
                sinks.stream()
                    .flatMap(sink -> sink.getTransitivePredecessors().stream())
                    .forEach(step -> step.setSlotSharingGroup(slots)));
    return sinks;
  }

  private static Optional<ModifyOperation> gate(
      Session session, SinkModifyOperation insert, boolean usersOwn, boolean ticks) {
    ContextResolvedTable target = insert.getContextResolvedTable();
    Optional<LakeTable> table =
        target.isPermanent()
                && insert.getClass() == SinkModifyOperation.class
                && !insert.isDelete()
                && !insert.isUpdate()
            ? session.findTable(target.getIdentifier())
            : Optional.empty();
    if (table.isEmpty()) {
      return Optional.empty();
    }
    String given =
        insert
            .getDynamicOptions()
            .getOrDefault(COMMIT_INTERVAL, table.get().table().properties().get(COMMIT_INTERVAL));
    if (given == null && usersOwn) {
      return Optional.empty();
    }
    long interval =
        given == null
            ? Cadence.DEFAULT_COMMIT_INTERVAL
            : Setting.number(COMMIT_INTERVAL, given, 1, Integer.MAX_VALUE);
    if (given != null) {
      ParameterStatements.requireAllowed(session, target.getIdentifier(), interval);
    }
    Clock.Settings settings =
        new Clock.Settings(
            table.get().address(),
            ParameterStatements.defaults(session.config()),
            interval,
            ticks,
            Cadence.of(ParameterStatements.values(session, target.getIdentifier()), interval, 0));
    Map<String, String> options = new HashMap<>(insert.getDynamicOptions());
    // The checkpoints between two commits are empty to Iceberg, which would commit each tenth of
    // them.
    options.putIfAbsent("flink.max-continuous-empty-commits", Integer.toString(Integer.MAX_VALUE));
    return Optional.of(
        new SinkModifyOperation(
            ContextResolvedTable.permanent(
                target.getIdentifier(),
                new GatingCatalog(table.get().catalog(), settings),
                target.getResolvedTable()),
            insert.getChild(),
            insert.getStaticPartitions(),
            insert.getTargetColumns(),
            insert.isOverwrite(),
            options));
  }

  /** Flink's planner asks a table's catalog for the factory of its sink, and for nothing else. */
  private static final class GatingCatalog extends GenericInMemoryCatalog {
    private final FlinkCatalog iceberg;
    private final Clock.Settings settings;

    GatingCatalog(FlinkCatalog iceberg, Clock.Settings settings) {
      super(iceberg.getName());
      this.iceberg = iceberg;
      this.settings = settings;
    }

    @Override
    public Optional<Factory> getFactory() {
      return Optional.of(
          new FlinkDynamicTableFactory(iceberg) {
            @Override
            public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) {
              return new GatedSink(
                  (IcebergTableSink) super.createDynamicTableSink(context),
                  settings,
                  context.getCatalogTable().getResolvedSchema());
            }
          });
    }
  }
}
