package dev.freshet.operators.aggregate;

import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.function.Accumulator;
import dev.freshet.operators.function.Aggregation;
import dev.freshet.operators.function.EntryCodec;
import dev.freshet.operators.function.OrderedFunction;
import dev.freshet.operators.function.RankedFunction;
import dev.freshet.operators.function.SubqueryFunctions;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.BrokenState;
import dev.freshet.operators.stage.Run;
import dev.freshet.operators.stage.RunOperator;
import dev.freshet.operators.state.OrderedState;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.jspecify.annotations.Nullable;

/**
 * {@code GROUP BY}: for each touched group, retracts the old result and emits the new one.
 *
 * <p>A group has one entry with its row count and its totals. An ordered function keeps each
 * distinct value with its count, in its order.
 */
@Internal
public final class AggregateOperator implements RunOperator {
  /**
   * The output is the {@code groupColumns}, which are the layout's key in some order, then the
   * calls.
   */
  public record Spec(Layout layout, List<Integer> groupColumns, List<Aggregation> calls)
      implements RunOperator.Factory {
    @Override
    public List<Layout> layouts() {
      return List.of(layout);
    }

    @Override
    public RunOperator open(Outlet outlet) {
      return new AggregateOperator(this);
    }
  }

  private final Spec spec;
  private final RowCodec codec;
  private final List<Aggregation> totalCalls;
  private final List<Aggregation> orderedCalls;
  private final List<EntryCodec> entryCodecs;
  private final boolean isScalarSubquery;

  /** For the group at hand, one for each ordered call that is a {@link RankedFunction}. */
  private final @Nullable Bookmark[] bookmarks;

  private final ByteSink scratch = new ByteSink();

  private AggregateOperator(Spec spec) {
    this.spec = spec;
    this.codec = new RowCodec(spec.layout());
    this.totalCalls = spec.calls().stream().filter(Aggregation::isTotal).toList();
    this.orderedCalls = spec.calls().stream().filter(call -> !call.isTotal()).toList();
    this.entryCodecs =
        orderedCalls.stream().map(call -> call.entryCodec(spec.layout().type())).toList();
    this.bookmarks = new Bookmark[orderedCalls.size()];
    this.isScalarSubquery =
        orderedCalls.stream().anyMatch(call -> call.function() == SubqueryFunctions.SINGLE_VALUE);
  }

  @Override
  public boolean alwaysHasEmptyKey() {
    return spec.groupColumns().isEmpty();
  }

  @Override
  public void process(Run run, ChangeBatcher out) {
    OrderedState groups = run.state(0);
    Accumulator[] totals = new Accumulator[totalCalls.size()];
    for (int i = 0; i < totals.length; i++) {
      totals[i] = totalCalls.get(i).accumulator(spec.layout().type());
    }
    for (int i = 0; i < bookmarks.length; i++) {
      if (orderedCalls.get(i).function() instanceof RankedFunction) {
        bookmarks[i] =
            new Bookmark(
                run.state(1),
                valuesPrefix(run, i).toArray(),
                valuesPrefix(run, bookmarks.length + i).toArray());
      }
    }
    GenericRowData key = codec.decodeKey(run.key());
    long rows = 0;
    GenericRowData before = null;
    boolean comesLast = run.comesLast(0);
    byte[] stored = comesLast ? null : groups.get(run.key());
    if (stored != null) {
      ByteSource in = new ByteSource(stored);
      rows = in.getVarint();
      for (Accumulator total : totals) {
        total.merge(in, 1);
      }
      before = result(run, key, totals);
    }
    rows += apply(run, key, totals);
    if (rows < 0) {
      throw new BrokenState();
    }
    if (rows > 1 && isScalarSubquery) {
      throw SubqueryFunctions.tooManyRows();
    }
    GenericRowData after = null;
    if (rows > 0 || alwaysHasEmptyKey()) {
      scratch.clear().putVarint(rows);
      for (Accumulator total : totals) {
        total.write(scratch);
      }
      if (comesLast) {
        groups.append(run.key(), 0, run.key().length, scratch);
      } else {
        groups.put(run.key(), scratch);
      }
      after = result(run, key, totals);
    } else {
      groups.remove(run.key());
    }
    for (Bookmark bookmark : bookmarks) {
      if (bookmark != null) {
        bookmark.save();
      }
    }
    if (!Objects.equals(before, after)) {
      if (before != null) {
        out.accept(before, -1);
      }
      if (after != null) {
        out.accept(after, 1);
      }
    }
  }

  /** Takes in the run's changes, and returns the sum of their weights. */
  private long apply(Run run, GenericRowData key, Accumulator[] totals) {
    long rows = 0;
    for (ChangeCursor changes = run.changes(0); changes.next(); ) {
      int keyEnd = changes.start() + run.key().length;
      if (changes.end() > keyEnd && (changes.array()[keyEnd] & 0xFF) == Combiner.MARK) {
        ByteSource combined = new ByteSource(changes.array(), keyEnd + 1);
        rows += combined.getVarint() * changes.weight();
        for (Accumulator total : totals) {
          total.merge(combined, changes.weight());
        }
        continue;
      }
      rows += changes.weight();
      GenericRowData row = codec.decodeAfterKey(changes.array(), keyEnd, key);
      for (int i = 0; i < totals.length; i++) {
        totalCalls.get(i).add(totals[i], row, changes.weight());
      }
      for (int i = 0; i < orderedCalls.size(); i++) {
        Object[] arguments = orderedCalls.get(i).argumentsOf(row);
        if (arguments != null) {
          entryCodecs.get(i).write(arguments, valuesPrefix(run, i));
          byte[] entry = scratch.toArray();
          run.state(1).add(entry, changes.weight());
          Bookmark bookmark = bookmarks[i];
          if (bookmark != null) {
            bookmark.add(entry, changes.weight());
          }
        }
      }
    }
    return rows;
  }

  private ByteSink valuesPrefix(Run run, int ordered) {
    return scratch.clear().put(run.key()).putVarint(ordered);
  }

  private GenericRowData result(Run run, GenericRowData key, Accumulator[] totals) {
    GenericRowData result = new GenericRowData(spec.groupColumns().size() + spec.calls().size());
    int at = 0;
    for (int column : spec.groupColumns()) {
      result.setField(at++, key.getField(column));
    }
    int total = 0;
    int ordered = 0;
    for (Aggregation call : spec.calls()) {
      result.setField(
          at++, call.isTotal() ? totals[total++].result() : orderedResult(run, ordered++));
    }
    return result;
  }

  private @Nullable Object orderedResult(Run run, int ordered) {
    byte[] prefix = valuesPrefix(run, ordered).toArray();
    EntryCodec order = entryCodecs.get(ordered);
    OrderedFunction function = (OrderedFunction) orderedCalls.get(ordered).function();
    Bookmark bookmark = bookmarks[ordered];
    if (bookmark != null) {
      LongFunction<List<Object>> at =
          place -> order.read(new ByteSource(bookmark.moveTo(place), prefix.length));
      return bookmark.rows() == 0
          ? null
          : ((RankedFunction) function).result(bookmark.rows(), at, at.apply(bookmark.place()));
    }
    return function.result(
        () -> {
          ChangeCursor values = run.state(1).scan(prefix);
          return Stream.iterate(values, ChangeCursor::next, UnaryOperator.identity())
              .map(
                  at ->
                      new OrderedFunction.Entry(
                          order.read(new ByteSource(at.row(), prefix.length)), at.weight()))
              .iterator();
        },
        orderedCalls.get(ordered).resultType());
  }
}
