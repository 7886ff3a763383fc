package dev.freshet.operators.route;

import dev.freshet.operators.change.RowSink;
import dev.freshet.operators.row.Layout;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.generated.GeneratedFunction;

/** The stateless steps from where rows are made to the inputs of the stages that take them. */
@Internal
public interface Route extends Serializable {
  RowSink open(Outlet outlet);

  /** Runs Flink's generated code for a filter, a projection or a table function. */
  record Compute(GeneratedFunction<FlatMapFunction<RowData, RowData>> code, Route next)
      implements Route {
    @Override
    public RowSink open(Outlet outlet) {
      return new WeightedCollector(outlet.functions().open(code), next.open(outlet));
    }
  }

  /** Sends each row down several routes. */
  record Fork(List<Route> branches) implements Route {
    @Override
    public RowSink open(Outlet outlet) {
      RowSink[] sinks =
          branches.stream().map(branch -> branch.open(outlet)).toArray(RowSink[]::new);
      if (sinks.length == 1) {
        return sinks[0];
      }
      return (row, weight) -> {
        for (RowSink sink : sinks) {
          sink.accept(row, weight);
        }
      };
    }
  }

  /** Ends at one input of a stage. */
  record Edge(int stage, int input, Layout layout, Encoder.Factory encoder) implements Route {
    /** The stage number of an edge between two fused operators. */
    public static final int WITHIN = -1;

    public Edge(int stage, int input, Layout layout) {
      this(stage, input, layout, new Encoder.Plain());
    }

    @Override
    public RowSink open(Outlet outlet) {
      return outlet.open(this);
    }
  }
}
