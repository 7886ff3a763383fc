package dev.freshet.operators.route;

import dev.freshet.operators.change.ChangeBlock;
import dev.freshet.operators.change.Counter;
import dev.freshet.operators.change.KeyGroups;
import dev.freshet.operators.change.RowSink;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.RowCodec;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Where a task's routes end: it encodes rows, and gathers them into a block for each key group. */
@Internal
public final class Outlet {
  private final GeneratedFunctions functions;
  private final KeyGroups groups;
  private final Consumer<ChangeBlock> output;
  private final LongCounter bytesShuffled;
  private final List<EdgeSink> edges = new ArrayList<>();

  public Outlet(RuntimeContext context, KeyGroups groups, Consumer<ChangeBlock> output) {
    this.functions = new GeneratedFunctions(context);
    this.groups = groups;
    this.output = output;
    this.bytesShuffled = Counter.BYTES_SHUFFLED.in(context);
  }

  public GeneratedFunctions functions() {
    return functions;
  }

  /** Sends the unfinished blocks. It must precede each barrier and each end of an epoch. */
  public void flush() {
    edges.forEach(EdgeSink::flush);
  }

  RowSink open(Route.Edge edge) {
    EdgeSink sink = new EdgeSink(edge);
    edges.add(sink);
    return sink;
  }

  private final class EdgeSink implements RowSink {
    private final Route.Edge edge;
    private final RowCodec codec;
    private final ByteSink encoded = new ByteSink();
    private final @Nullable ByteSink[] blocks = new ByteSink[groups.count()];

    EdgeSink(Route.Edge edge) {
      this.edge = edge;
      this.codec = new RowCodec(edge.layout());
    }

    @Override
    public void accept(RowData row, long weight) {
      int distributedEnd = codec.encode(row, encoded.clear());
      int group = groups.groupOf(encoded.array(), distributedEnd);
      ByteSink block = blocks[group];
      if (block == null) {
        block = new ByteSink();
        blocks[group] = block;
      }
      ChangeBlock.append(encoded.array(), 0, encoded.size(), weight, block);
      if (block.size() >= ChangeBlock.TARGET_BYTES - 256) {
        send(group, block);
      }
    }

    void flush() {
      for (int group = 0; group < blocks.length; group++) {
        ByteSink block = blocks[group];
        if (block != null && block.size() > 0) {
          send(group, block);
        }
        blocks[group] = null;
      }
    }

    private void send(int group, ByteSink changes) {
      ChangeBlock block = new ChangeBlock();
      block.stage = edge.stage();
      block.input = edge.input();
      block.key = groups.flinkKey(group);
      block.changes = changes.toArray();
      bytesShuffled.add((long) changes.size());
      changes.clear();
      output.accept(block);
    }
  }
}
