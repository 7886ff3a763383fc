package dev.freshet.jobs.parameter;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Clock;
import dev.freshet.connectors.sink.GatedSink;
import dev.freshet.connectors.sink.NoEmptyCommits;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.operators.SlotSharingGroup;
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
import org.jspecify.annotations.Nullable;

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
    boolean anyGated = false;
    for (ModifyOperation operation : operations) {
      Optional<LakeTable> table = tableOf(session, operation);
      if (table.isEmpty()) {
        paced.add(operation);
        continue;
      }
      SinkModifyOperation insert = (SinkModifyOperation) operation;
      Optional<Clock.Settings> clock =
          clockFor(
              session,
              insert,
              table.get(),
              usersOwn,
              !checkpoints.isCheckpointingEnabled() && !usersOwn);
      if (clock.isPresent() && !usersOwn) {
        checkpoints.setCheckpointInterval(Clock.RARELY.toMillis());
      }
      anyGated |= clock.isPresent();
      paced.add(through(new GatingCatalog(table.get().catalog(), clock.orElse(null)), insert));
    }
    List<Transformation<?>> sinks = flink.apply(paced);
    Optional<SlotSharingGroup> slots =
        anyGated ? session.cluster().sliver(MANAGED_MEBIBYTES) : Optional.empty();
    slots.ifPresent(
        group ->
            sinks.stream()
                .flatMap(sink -> sink.getTransitivePredecessors().stream())
                .forEach(step -> step.setSlotSharingGroup(group)));
    return sinks;
  }

  /** The Iceberg table of a plain {@code INSERT}. */
  private static Optional<LakeTable> tableOf(Session session, ModifyOperation operation) {
    return operation instanceof SinkModifyOperation insert
            && insert.getContextResolvedTable().isPermanent()
            && insert.getClass() == SinkModifyOperation.class
            && !insert.isDelete()
            && !insert.isUpdate()
        ? session.findTable(insert.getContextResolvedTable().getIdentifier())
        : Optional.empty();
  }

  /** Empty where each of the user's own checkpoints is to commit. */
  private static Optional<Clock.Settings> clockFor(
      Session session,
      SinkModifyOperation insert,
      LakeTable table,
      boolean usersOwn,
      boolean ticks) {
    ContextResolvedTable target = insert.getContextResolvedTable();
    String given =
        insert
            .getDynamicOptions()
            .getOrDefault(COMMIT_INTERVAL, table.table().properties().get(COMMIT_INTERVAL));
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
    return Optional.of(
        new Clock.Settings(
            table.address(),
            List.of(),
            ParameterStatements.defaults(session.config()),
            interval,
            ticks,
            Cadence.of(ParameterStatements.values(session, target.getIdentifier()), interval, 0)));
  }

  private static ModifyOperation through(GatingCatalog catalog, SinkModifyOperation insert) {
    ContextResolvedTable target = insert.getContextResolvedTable();
    return new SinkModifyOperation(
        ContextResolvedTable.permanent(target.getIdentifier(), catalog, target.getResolvedTable()),
        insert.getChild(),
        insert.getStaticPartitions(),
        insert.getTargetColumns(),
        insert.isOverwrite(),
        insert.getDynamicOptions());
  }

  /** Flink's planner asks a table's catalog for the factory of its sink, and for nothing else. */
  private static final class GatingCatalog extends GenericInMemoryCatalog {
    private final FlinkCatalog iceberg;
    private final Clock.@Nullable Settings settings;

    GatingCatalog(FlinkCatalog iceberg, Clock.@Nullable Settings settings) {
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
              IcebergTableSink sink =
                  NoEmptyCommits.applyTo((IcebergTableSink) super.createDynamicTableSink(context));
              return settings == null
                  ? sink
                  : new GatedSink(sink, settings, context.getCatalogTable().getResolvedSchema());
            }
          });
    }
  }
}
