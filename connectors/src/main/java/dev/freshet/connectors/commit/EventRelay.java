package dev.freshet.connectors.commit;

import dev.freshet.connectors.source.EpochSource;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.CoordinatorStore;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.jspecify.annotations.Nullable;

/**
 * Passes the committer's events to the enumerator. It leans on Flink's {@code CoordinatorStore}, in
 * which a source's coordinator enters itself under its listening id.
 */
final class EventRelay implements OperatorCoordinator {
  record Provider(OperatorID operatorId) implements OperatorCoordinator.Provider {
    @Override
    public OperatorID getOperatorId() {
      return operatorId;
    }

    @Override
    public OperatorCoordinator create(OperatorCoordinator.Context context) {
      return new EventRelay(context.getCoordinatorStore());
    }
  }

  private final CoordinatorStore store;

  private EventRelay(CoordinatorStore store) {
    this.store = store;
  }

  @Override
  public void handleEventFromOperator(int subtask, int attempt, OperatorEvent event)
      throws Exception {
    ((OperatorCoordinator) store.get(EpochSource.COORDINATOR_NAME))
        .handleEventFromOperator(0, 0, event);
  }

  @Override
  public void checkpointCoordinator(long checkpointId, CompletableFuture<byte[]> result) {
    result.complete(new byte[0]);
  }

  @Override
  public void start() {}

  @Override
  public void close() {}

  @Override
  public void notifyCheckpointComplete(long checkpointId) {}

  @Override
  public void resetToCheckpoint(long checkpointId, byte @Nullable [] data) {}

  @Override
  public void subtaskReset(int subtask, long checkpointId) {}

  @Override
  public void executionAttemptFailed(int subtask, int attempt, @Nullable Throwable reason) {}

  @Override
  public void executionAttemptReady(
      int subtask, int attempt, OperatorCoordinator.SubtaskGateway gateway) {}
}
