package dev.freshet.connectors.sink;

import dev.freshet.connectors.clock.Cadence;
import dev.freshet.connectors.clock.Clock;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.runtime.operators.coordination.OperatorEventHandler;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/**
 * Stands before Iceberg's own sink, and holds rows in state until a checkpoint that is to commit.
 * Iceberg's writers then see all the rows of several checkpoints at once, so their files span
 * those, and Iceberg's committer keeps its guarantee of exactly once.
 */
final class CommitGate extends AbstractStreamOperator<RowData>
    implements OneInputStreamOperator<RowData, RowData>, OperatorEventHandler {
  private final ListStateDescriptor<RowData> descriptor;
  private long checkpointsPerCommit;
  private transient ListState<RowData> held;

  private CommitGate(
      StreamOperatorParameters<RowData> parameters,
      TypeInformation<RowData> type,
      Cadence initial) {
    super(parameters);
    this.descriptor = new ListStateDescriptor<>("held-v1", type);
    this.checkpointsPerCommit = initial.checkpointsPerCommit();
    parameters
        .getOperatorEventDispatcher()
        .registerEventHandler(parameters.getStreamConfig().getOperatorID(), this);
  }

  @Override
  public void open() throws Exception {
    held = getPartitionedState(descriptor);
  }

  @Override
  public void handleOperatorEvent(OperatorEvent event) {
    checkpointsPerCommit = ((Cadence) event).checkpointsPerCommit();
  }

  @Override
  public void processElement(StreamRecord<RowData> element) throws Exception {
    // The heap backend keeps the object that it is given.
    held.add(descriptor.getElementSerializer().copy(element.getValue()));
  }

  /** By the checkpoint's number, so that all tasks pick the same ones. */
  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) throws Exception {
    if (checkpointId % checkpointsPerCommit == 0) {
      finish();
    }
  }

  @Override
  public void finish() throws Exception {
    this.<Integer>getKeyedStateBackend()
        .applyToAllKeys(
            VoidNamespace.INSTANCE,
            VoidNamespaceSerializer.INSTANCE,
            descriptor,
            (key, rows) -> {
              for (RowData row : rows.get()) {
                output.collect(new StreamRecord<>(row));
              }
              rows.clear();
            });
  }

  /** Makes the gate and its clock. */
  static final class Factory extends AbstractStreamOperatorFactory<RowData>
      implements OneInputStreamOperatorFactory<RowData, RowData>,
          CoordinatedOperatorFactory<RowData> {
    private final TypeInformation<RowData> type;
    private final Clock.Settings settings;

    Factory(TypeInformation<RowData> type, Clock.Settings settings) {
      this.type = type;
      this.settings = settings;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Flink's signature.
    public <T extends StreamOperator<RowData>> T createStreamOperator(
        StreamOperatorParameters<RowData> parameters) {
      return (T) new CommitGate(parameters, type, settings.initial());
    }

    @Override
    public Class<? extends StreamOperator<?>> getStreamOperatorClass(ClassLoader classLoader) {
      return CommitGate.class;
    }

    @Override
    public OperatorCoordinator.Provider getCoordinatorProvider(
        String operatorName, OperatorID operatorId) {
      return new Clock.Provider(operatorId, settings, Clock::new);
    }
  }
}
