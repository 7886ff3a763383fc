package dev.freshet.operators.stage;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.change.RowSink;
import dev.freshet.operators.locality.InputBuffer;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.route.Route;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.OrderedState;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Operators on one key that run as one. Each key passes through all of them in turn, so nothing
 * between them is shuffled, sorted as a whole, or checkpointed, and an input that two of them read
 * arrives once.
 */
@Internal
public final class FusedOperator implements RunOperator {

  /**
   * One of the operators.
   *
   * @param channels for each of its inputs, an input of the stage, or from their count on, an edge
   *     {@link Route.Edge#WITHIN} it
   */
  public record Member(RunOperator.Factory operator, List<Integer> channels, Route route)
      implements Serializable {}

  /** The members come after those that feed them. */
  public record Spec(List<Layout> layouts, List<Member> members) implements RunOperator.Factory {
    @Override
    public RunOperator open(Outlet outlet) {
      return new FusedOperator(this, outlet);
    }

    @Override
    public int areas() {
      return members.size() * Run.AREAS;
    }
  }

  private final int stageInputs;

  /** Null for an input of the stage that has one reader. */
  private final @Nullable RunBuffer[] buffers;

  private final MemberRun[] members;

  private FusedOperator(Spec spec, Outlet outlet) {
    stageInputs = spec.layouts().size();
    List<Integer> reads =
        spec.members().stream().flatMap(member -> member.channels().stream()).toList();
    buffers = new RunBuffer[Collections.max(reads) + 1];
    for (int channel = 0; channel < buffers.length; channel++) {
      if (channel >= stageInputs || Collections.frequency(reads, channel) > 1) {
        RunBuffer buffer = new RunBuffer(channel);
        buffers[channel] = buffer;
        outlet.divert(channel, buffer);
      }
    }
    members = new MemberRun[spec.members().size()];
    for (int i = 0; i < members.length; i++) {
      members[i] = new MemberRun(spec.members().get(i), i * Run.AREAS, outlet);
    }
  }

  @Override
  public void process(Run run, RowSink out) {
    for (int channel = 0; channel < buffers.length; channel++) {
      RunBuffer buffer = buffers[channel];
      if (buffer != null) {
        buffer.begin(run);
        if (channel < stageInputs) {
          for (ChangeCursor changes = run.changes(channel); changes.next(); ) {
            buffer.add(changes.row(), changes.weight());
          }
        }
      }
    }
    for (MemberRun member : members) {
      member.process(run);
    }
    for (RunBuffer buffer : buffers) {
      if (buffer != null) {
        buffer.clear();
      }
    }
  }

  /** The run as one member sees it. */
  private final class MemberRun implements Run {
    private final RunOperator operator;
    private final RowSink out;
    private final Outlet outlet;
    private final int[] channels;
    private final int firstArea;

    /**
     * Set for an aggregate whose key starts with the stage's and goes on, so that one run holds
     * many of its groups.
     */
    private final @Nullable RowCodec longerKey;

    private @Nullable Run outer;
    private @Nullable KeyCursor groups;
    private byte[] key = new byte[0];

    MemberRun(Member member, int firstArea, Outlet outlet) {
      this.operator = member.operator().open(outlet);
      this.out = member.route().open(outlet);
      this.outlet = outlet;
      this.channels = member.channels().stream().mapToInt(Integer::intValue).toArray();
      this.firstArea = firstArea;
      Layout layout = member.operator().layouts().get(0);
      this.longerKey = layout.keyed() > layout.distributed() ? new RowCodec(layout) : null;
    }

    void process(Run run) {
      outer = run;
      boolean touched = false;
      for (int input = 0; input < channels.length; input++) {
        outlet.flushDiverted(channels[input]);
        touched |= hasChanges(input);
      }
      if (touched && longerKey == null) {
        key = run.key();
        operator.process(this, out);
      } else if (touched) {
        KeyCursor cursor = new KeyCursor(changes(0), requireNonNull(longerKey));
        groups = cursor;
        for (byte[] next = cursor.least(null); next != null; next = cursor.least(null)) {
          key = next;
          cursor.moveTo(next);
          operator.process(this, out);
        }
        groups = null;
      }
    }

    @Override
    public int group() {
      return requireNonNull(outer).group();
    }

    @Override
    public byte[] key() {
      return key;
    }

    @Override
    public boolean hasChanges(int input) {
      RunBuffer buffer = buffers[channels[input]];
      return buffer != null ? !buffer.isEmpty() : requireNonNull(outer).hasChanges(channels[input]);
    }

    @Override
    public ChangeCursor changes(int input) {
      if (groups != null) {
        return groups;
      }
      RunBuffer buffer = buffers[channels[input]];
      return buffer != null ? buffer.read() : requireNonNull(outer).changes(channels[input]);
    }

    @Override
    public OrderedState state(int area) {
      return requireNonNull(outer).state(firstArea + area);
    }

    @Override
    public InputBuffer sorter(int number) {
      return requireNonNull(outer).sorter(buffers.length + number);
    }
  }
}
