package dev.freshet.operators.stage;

import static java.util.Objects.requireNonNull;

import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.row.ByteSink;
import dev.freshet.operators.row.ByteSource;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.state.OrderedState;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.Preconditions;
import org.jspecify.annotations.Nullable;

/**
 * Keeps all the rows of one input in state, and shows one key's rows as they were before an epoch
 * and are after it. A key's changes stay in memory while they are few, and overflow to state.
 */
@Internal
public final class KeyRows {
  private static final int MEMORY_BYTES = 1 << 20;
  private static final int ROW_OVERHEAD = 256;

  private final RowCodec codec;
  private final byte[] key;
  private final OrderedState stored;
  private final OrderedState overflow;
  private final boolean wasEmpty;
  private final boolean postpones;
  private final List<RowCount> changes = new ArrayList<>();
  private byte[] from;
  private boolean overflowed;
  private @Nullable List<RowCount> cached;

  /**
   * Applies the run's changes for an input to state. It uses the areas {@code 2 * input} and the
   * next.
   */
  public KeyRows(Run run, int input, RowCodec codec) {
    this(run, input, codec, null);
  }

  /**
   * The same, but the changes are {@link PostponedRows postponed}. Only {@link #changed} can be
   * read, and its counts are the least that give each weight.
   */
  public static KeyRows postponing(Run run, int input, RowCodec codec) {
    return new KeyRows(run, input, codec, new PostponedRows(run, input));
  }

  private KeyRows(Run run, int input, RowCodec codec, @Nullable PostponedRows postponed) {
    this.codec = codec;
    this.key = run.key();
    this.from = key;
    this.stored = run.state(areaOf(input));
    this.overflow = run.state(areaOf(input) + 1);
    this.postpones = postponed != null;
    boolean appends = !postpones && comesLast(run, input);
    this.wasEmpty = appends || (!postpones && !stored.scan(key).next());
    long bytes = 0;
    for (ChangeCursor cursor = run.changes(input); cursor.next(); ) {
      long before = 0;
      if (appends) {
        append(stored, cursor);
      } else if (postponed != null) {
        postponed.add(cursor.row(), cursor.weight());
        before = Math.max(0, -cursor.weight());
      } else {
        before = add(stored, cursor.row(), cursor.weight());
      }
      bytes += cursor.end() - cursor.start() + ROW_OVERHEAD;
      overflowed |= bytes > MEMORY_BYTES;
      if (!overflowed) {
        changes.add(new RowCount(codec, cursor, before, before + cursor.weight()));
      } else if (!wasEmpty) {
        overflow.put(
            cursor.row(), new ByteSink().putVarint(before).putVarint(before + cursor.weight()));
      }
    }
  }

  static int areaOf(int input) {
    return 2 * input;
  }

  /** Whether the run's key is after all that an input has stored. */
  public static boolean comesLast(Run run, int input) {
    return run.comesLast(areaOf(input));
  }

  /** Stores the changes without showing them if their key {@link #comesLast}, or returns false. */
  public static boolean append(Run run, int input) {
    if (!comesLast(run, input)) {
      return false;
    }
    OrderedState stored = run.state(areaOf(input));
    for (ChangeCursor cursor = run.changes(input); cursor.next(); ) {
      append(stored, cursor);
    }
    return true;
  }

  private static void append(OrderedState stored, ChangeCursor change) {
    if (change.weight() < 0) {
      throw new BrokenState();
    }
    stored.append(change);
  }

  /** Returns the row's count before. */
  static long add(OrderedState stored, byte[] row, long weight) {
    long before = stored.add(row, weight);
    if (before + weight < 0) {
      throw new BrokenState();
    }
    return before;
  }

  public boolean hasChanges() {
    return overflowed || !changes.isEmpty();
  }

  public boolean wasEmpty() {
    return wasEmpty;
  }

  /** The rows whose count changed, in order. */
  public Iterable<RowCount> changed() {
    if (!overflowed) {
      return changes;
    }
    if (wasEmpty) {
      return () -> read(stored, key, cursor -> new RowCount(codec, cursor, 0, cursor.weight()));
    }
    return () ->
        new Overlay(
            changes.iterator(),
            read(
                overflow,
                key,
                cursor -> {
                  ByteSource counts = new ByteSource(cursor.value());
                  return new RowCount(codec, cursor, counts.getVarint(), counts.getVarint());
                }));
  }

  /** The rows that were there or are, in order. They are read only as far as they are iterated. */
  public Iterable<RowCount> all() {
    if (wasEmpty) {
      return changed();
    }
    if (cached != null) {
      return cached;
    }
    return () -> new Overlay(changed().iterator(), storedFrom(from).iterator());
  }

  /** Leaves the rows before a place out of {@link #all}. None of them may have changed. */
  public void startAt(byte[] place) {
    from = place;
  }

  /** The rows that there are now, from a place on, as if none had changed. */
  public Iterable<RowCount> storedFrom(byte[] place) {
    Preconditions.checkState(!postpones, "The stored rows lack the changes that wait");
    return () ->
        read(
            stored, place, cursor -> new RowCount(codec, cursor, cursor.weight(), cursor.weight()));
  }

  /** Keeps {@link #all} in memory if it is small, for a caller that will iterate it many times. */
  public void cacheIfSmall() {
    if (wasEmpty || cached != null) {
      return;
    }
    List<RowCount> rows = new ArrayList<>();
    long bytes = 0;
    for (RowCount row : all()) {
      bytes += row.length() + ROW_OVERHEAD;
      if (bytes > MEMORY_BYTES) {
        return;
      }
      rows.add(row);
    }
    cached = rows;
  }

  /** Must be called before the next key. */
  public void close() {
    if (overflowed && !wasEmpty) {
      overflow.clear();
    }
  }

  private Iterator<RowCount> read(
      OrderedState state, byte[] place, Function<OrderedState.Cursor, RowCount> convert) {
    OrderedState.Cursor cursor = state.scan(key, place);
    return new Iterator<>() {
      private boolean ahead = cursor.next();

      @Override
      public boolean hasNext() {
        return ahead;
      }

      @Override
      public RowCount next() {
        RowCount row = convert.apply(cursor);
        ahead = cursor.next();
        return row;
      }
    };
  }

  /** Merges two ordered sequences. Where both have a row, the upper one's counts win. */
  private static final class Overlay implements Iterator<RowCount> {
    private final Iterator<RowCount> upper;
    private final Iterator<RowCount> lower;
    private @Nullable RowCount top;
    private @Nullable RowCount bottom;

    Overlay(Iterator<RowCount> upper, Iterator<RowCount> lower) {
      this.upper = upper;
      this.lower = lower;
      top = upper.hasNext() ? upper.next() : null;
      bottom = lower.hasNext() ? lower.next() : null;
    }

    @Override
    public boolean hasNext() {
      return top != null || bottom != null;
    }

    @Override
    public RowCount next() {
      int order = top == null ? 1 : bottom == null ? -1 : top.compareBytes(bottom);
      RowCount next = requireNonNull(order <= 0 ? top : bottom);
      if (order <= 0) {
        top = upper.hasNext() ? upper.next() : null;
      }
      if (order >= 0) {
        bottom = lower.hasNext() ? lower.next() : null;
      }
      return next;
    }
  }
}
