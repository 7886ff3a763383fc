package dev.freshet.operators.change;

import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import java.util.Iterator;
import org.apache.flink.annotation.Internal;

/**
 * The record that travels between tasks: many changes for one key group of one input of one stage.
 * Its fields are public so that Flink serializes it as a POJO.
 */
@Internal
public final class ChangeBlock {
  /** A block is closed once it is this large. */
  public static final int TARGET_BYTES = 16 << 10;

  public int stage;
  public int input;

  /** A Flink key that falls into the block's key group. */
  public int key;

  public byte[] changes = new byte[0];

  /** Appends one change to a block's bytes. */
  public static void append(byte[] row, int offset, int length, long weight, ByteSink block) {
    block.putSizedThen(row, offset, length, weight);
  }

  /** The changes in some blocks' bytes. Each block is fetched when it is reached. */
  public static ChangeCursor read(Iterator<byte[]> blocks) {
    return new ChangeCursor() {
      private byte[] block = new byte[0];
      private ByteSource in = new ByteSource(block);

      @Override
      public boolean next() {
        while (!in.hasMore()) {
          if (!blocks.hasNext()) {
            return false;
          }
          block = blocks.next();
          in = new ByteSource(block);
        }
        int length = (int) in.getVarint();
        int start = in.position();
        in.skip(length);
        moveTo(block, start, start + length, in.getVarint());
        return true;
      }
    };
  }
}
