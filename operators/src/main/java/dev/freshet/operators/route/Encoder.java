package dev.freshet.operators.route;

import dev.freshet.operators.change.RowSink;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/** Encodes the rows of an edge, and may hold some back to combine them. */
@Internal
public interface Encoder extends RowSink {
  default void flush() {}

  /** An encoder's description, which travels to its tasks. */
  interface Factory extends Serializable {
    Encoder open(Layout layout, ByteChanges out);
  }

  /** Encodes each row as it comes. */
  record Plain() implements Factory {
    @Override
    public Encoder open(Layout layout, ByteChanges out) {
      RowCodec codec = new RowCodec(layout);
      ByteSink encoded = new ByteSink();
      return (row, weight) -> out.accept(encoded, codec.encode(row, encoded.clear()), weight);
    }
  }
}
