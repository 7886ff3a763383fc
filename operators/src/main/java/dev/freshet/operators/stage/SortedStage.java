package dev.freshet.operators.stage;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.locality.LocalityProvider;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.Blobs;
import dev.freshet.operators.state.StageState;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.jspecify.annotations.Nullable;

/**
 * A stage that sees all its rows in one step, and keeps nothing after it. The batch drivers run
 * windows and limits this way, and a join that outgrows its hash table.
 */
@Internal
public final class SortedStage {
  public static final int KEY_GROUPS = 32;

  private static final KeyGroups GROUPS = new KeyGroups(KEY_GROUPS);
  private static final Stage.Limits LIMITS = Stage.Limits.of(0);

  private final Blobs spills;
  private final List<RowCodec> codecs;

  private final List<InputBuffer> buffers = new ArrayList<>();
  private final @Nullable ByteSink[][] blocks;
  private final BitSet used = new BitSet();
  private final ByteSink encoded = new ByteSink();

  public SortedStage(List<Layout> layouts, Blobs spills) {
    this.spills = spills;
    this.codecs = layouts.stream().map(RowCodec::new).toList();

    this.blocks = new ByteSink[layouts.size()][KEY_GROUPS];
    layouts.forEach(unused -> buffers.add(sorter(buffers.size())));
  }

  private InputBuffer sorter(int number) {
    return new LocalityProvider(spills, number, LIMITS.fanIn());
  }

  /** Each row counts once. */
  public void add(int input, Batch batch) {
    RowCodec codec = codecs.get(input);
    RowCodec.BatchEncoder encoder = codec.encoder(codec.arrange(batch));
    for (int i = 0; i < batch.size; i++) {
      int distributedEnd = encoder.encode(i, encoded.clear());
      int group = GROUPS.groupOf(encoded.array(), distributedEnd);
      ByteSink block = blocks[input][group];
      if (block == null) {
        block = new ByteSink();
        blocks[input][group] = block;
        used.set(group);
      }
      ChangeBlock.append(encoded.array(), 0, encoded.size(), 1, block);
      if (block.size() >= ChangeBlock.TARGET_BYTES) {
        buffers.get(input).add(group, block.take());
      }
    }
  }

  /**
   * Runs an operator over all the rows, with its state in {@code pages}. {@code beforeKey} may end
   * that by throwing.
   */
  public void drain(
      RunOperator.Factory factory,
      RuntimeContext context,
      Blobs pages,
      Runnable beforeKey,
      ChangeBatcher out) {
    Outlet outlet = new Outlet(context, GROUPS, block -> {});
    RunOperator operator = factory.openForOneEpoch(outlet);
    StageState state =
        new StageState(pages, KEY_GROUPS, factory.areas(), LIMITS.pageBytes(), LIMITS.cacheBytes());
    forEachGroup(
        group -> {
          GroupDrain run =
              new GroupDrain(
                  group,
                  area -> state.area(group, area),
                  buffers.stream().map(buffer -> buffer.read(group)).toList(),
                  number -> sorter(buffers.size() + number),
                  codecs,
                  null,
                  false);
          while (run.nextKey()) {
            beforeKey.run();
            operator.process(run, out);
          }
          operator.endGroup(out);
          state.clear(List.of(group));
        });
    operator.flush(out);
    try {
      outlet.functions().close();
    } catch (Exception e) {
      throw new ViewFailure(e);
    }
  }

  private void forEachGroup(IntConsumer action) {
    for (int group = used.nextSetBit(0); group >= 0; group = used.nextSetBit(group + 1)) {
      for (int input = 0; input < buffers.size(); input++) {
        ByteSink block = blocks[input][group];
        if (block != null && block.size() > 0) {
          buffers.get(input).add(group, block.toArray());
        }
        while (buffers.get(input).prepare(group)) {
          // Each round merges some spills.
        }
      }
      action.accept(group);
      for (InputBuffer buffer : buffers) {
        buffer.clear(group);
      }
    }
  }
}
