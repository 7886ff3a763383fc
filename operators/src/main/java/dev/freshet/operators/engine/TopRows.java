package dev.freshet.operators.engine;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.row.SortField;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** Keeps of each lane's rows the first {@code count} in an order, and gives them in no order. */
@Internal
public record TopRows(Step input, List<SortField> order, int count) implements Step {
  @Override
  public RowType type() {
    return input.type();
  }

  @Override
  public List<Step> inputs() {
    return List.of(input);
  }

  @Override
  public void run(Execution execution, KeyFilters filters, Downstream out) {
    PerLane<Candidates> lanes = new PerLane<>(execution, lane -> new Candidates());
    execution.run(input, (lane, rows) -> lanes.get(lane).add(rows));
    Downstream next = filters.before(out);
    for (Candidates lane : lanes.made()) {
      if (!lane.worstFirst.isEmpty()) {
        next.accept(0, lane.codec.decode(lane.worstFirst));
      }
    }
  }

  private final class Candidates {
    private final RowCodec codec = new RowCodec(Layout.of(type(), List.of(), order));

    private final ByteSink encoded = new ByteSink();
    private final PriorityQueue<byte[]> worstFirst =
        new PriorityQueue<>((a, b) -> Arrays.compareUnsigned(b, a));

    void add(Batch rows) {
      Batch arranged = codec.arrange(rows);
      RowCodec.BatchEncoder whole = codec.encoder(arranged);
      RowCodec.BatchEncoder leading =
          codec.encoder(arranged.pick(Batch.range(0, Math.min(1, rows.width()))));
      for (int i = 0; i < rows.size; i++) {
        // Most rows lose on their first column.
        leading.encode(i, encoded.clear());
        if (mayEnter()) {
          whole.encode(i, encoded.clear());
          if (mayEnter()) {
            worstFirst.add(encoded.toArray());
            if (worstFirst.size() > count) {
              worstFirst.remove();
            }
          }
        }
      }
    }

    private boolean mayEnter() {
      byte[] worst = worstFirst.peek();
      return worst == null
          || worstFirst.size() < count
          || Arrays.compareUnsigned(encoded.array(), 0, encoded.size(), worst, 0, worst.length) < 0;
    }
  }
}
