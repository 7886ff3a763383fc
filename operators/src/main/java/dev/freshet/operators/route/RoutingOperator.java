package dev.freshet.operators.route;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.EpochEnd;
import dev.freshet.operators.change.KeyGroups;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/** A Flink operator whose output is the blocks of an {@link Outlet}. */
@Internal
public abstract class RoutingOperator<T> extends AbstractStreamOperator<ChangeBlock>
    implements OneInputStreamOperator<T, ChangeBlock> {
  private transient @Nullable Outlet outlet;

  protected final Outlet openOutlet(KeyGroups groups) {
    outlet =
        new Outlet(getRuntimeContext(), groups, block -> output.collect(new StreamRecord<>(block)));
    return outlet;
  }

  /** Passes the end of an epoch on, behind all of its changes. */
  protected final void endEpoch(EpochEnd end) {
    requireNonNull(outlet).flush();
    output.emitWatermark(new Watermark(end.toWatermark()));
  }

  protected abstract void onEpochEnd(EpochEnd end);

  @Override
  public final void processWatermark(Watermark mark) {
    EpochEnd.fromWatermark(mark.getTimestamp()).ifPresent(this::onEpochEnd);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpointId) {
    requireNonNull(outlet).flush();
  }

  @Override
  public void close() throws Exception {
    if (outlet != null) {
      outlet.functions().close();
    }
    super.close();
  }
}
