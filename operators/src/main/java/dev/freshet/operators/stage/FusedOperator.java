package dev.freshet.operators.stage;

import dev.freshet.operators.batch.Batch;
import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.route.Route;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Operators on one key that run as one. A few keys at a time pass through all of them in turn, so
 * nothing between them is shuffled, sorted as a whole, or checkpointed, and an input that two of
 * them read arrives once.
 */
@Internal
public final class FusedOperator implements RunOperator {

  /**
   * One of the operators.
   *
   * @param channels for each of its inputs, an input of the stage, or from their count on, an edge
   *     {@link Route.Edge#WITHIN} it
   */
  public record Member(
      RunOperator.Factory operator, List<Integer> channels, RowType output, Route route)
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
  private final Outlet outlet;
  private final RunBuffer[] buffers;
  private final List<Running> members = new ArrayList<>();

  /** A run of the key group whose changes wait in the buffers. */
  private @Nullable Run waiting;

  private long waitingChanges;

  private record Running(
      Member member, RunOperator operator, List<RowCodec> codecs, ChangeBatcher out) {}

  private FusedOperator(Spec spec, Outlet outlet) {
    this.outlet = outlet;
    stageInputs = spec.layouts().size();
    buffers =
        new RunBuffer
            [spec.members().stream()
                    .flatMap(member -> member.channels().stream())
                    .reduce(0, Math::max)
                + 1];
    for (int channel = 0; channel < buffers.length; channel++) {
      buffers[channel] = new RunBuffer(channel, channel < stageInputs);
      outlet.divert(channel, buffers[channel]);
    }
    for (Member member : spec.members()) {
      members.add(
          new Running(
              member,
              member.operator().open(outlet),
              member.operator().layouts().stream().map(RowCodec::new).toList(),
              new ChangeBatcher(member.output(), member.route().open(outlet))));
    }
  }

  @Override
  public void process(Run run, ChangeBatcher out) {
    if (waiting == null) {
      waiting = run;
      for (RunBuffer buffer : buffers) {
        buffer.begin(run);
      }
    }
    for (int input = 0; input < stageInputs; input++) {
      for (ChangeCursor changes = run.changes(input); changes.next(); waitingChanges++) {
        buffers[input].add(changes);
      }
    }
    if (waitingChanges >= Batch.TARGET_ROWS) {
      flush(out);
    }
  }

  @Override
  public void endGroup(ChangeBatcher out) {
    flush(out);
  }

  @Override
  public void flush(ChangeBatcher out) {
    Run run = waiting;
    if (run == null) {
      return;
    }
    for (int number = 0; number < members.size(); number++) {
      drain(members.get(number), number * Run.AREAS, run);
    }
    for (RunBuffer buffer : buffers) {
      buffer.clear();
    }
    waiting = null;
    waitingChanges = 0;
  }

  private void drain(Running running, int firstArea, Run outer) {
    List<Integer> channels = running.member().channels();
    channels.forEach(outlet::flushDiverted);
    GroupDrain run =
        new GroupDrain(
            outer.group(),
            area -> outer.state(firstArea + area),
            channels.stream().map(channel -> buffers[channel].read()).toList(),
            number -> outer.sorter(buffers.length + number),
            running.codecs(),
            null,
            false);
    while (run.nextKey()) {
      running.operator().process(run, running.out());
    }
    running.operator().flush(running.out());
    running.out().flush();
  }
}
