package dev.freshet.connectors.diff;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * How the rows that a query reads of a table depend on the time.
 *
 * <p>Such a table is read with one more column, {@link #TIME}, and the query's own filter compares
 * with that. So its change from table {@code T} at time {@code s} to {@code U} at {@code t} is
 *
 * <pre>U·t − T·s  =  (U − T)·t  +  T·t − T·s</pre>
 *
 * <p>The last two terms cancel after the filter, but for the rows on which a comparison differs at
 * the two times. Only those are read, and each only for a time at which it may pass.
 *
 * @param scans for each of the query's scans of the table, its comparisons with the time
 */
@Internal
public record RollingWindow(List<List<TimeBound>> scans) implements Serializable {
  /** Its id is below those of Iceberg's metadata columns, and above those of any real table. */
  public static final Types.NestedField TIME =
      Types.NestedField.required(Integer.MAX_VALUE - 1000, "$time", Types.TimestampType.withZone());

  /** Of one scan that does not depend on the time. */
  public static final RollingWindow NONE = new RollingWindow(List.of(List.of()));

  /**
   * The time at which a file's rows are read.
   *
   * @param only the rows that are given lie in one of these; absent for all rows
   */
  public record Moment(long millis, @Nullable List<Span> only) implements Serializable {}

  /** The times that a step goes from and to. */
  public record Step(long from, long to) {
    public static Step at(long millis) {
      return new Step(millis, millis);
    }
  }

  public boolean rolls() {
    return bounds().findAny().isPresent();
  }

  private Stream<TimeBound> bounds() {
    return scans.stream().flatMap(List::stream);
  }

  public RollingWindow with(RollingWindow other) {
    return new RollingWindow(Stream.concat(scans.stream(), other.scans.stream()).toList());
  }

  @Override
  public String toString() {
    return scans.stream().map(scan -> scan.stream().map(TimeBound::label).toList()).toList() + "";
  }

  /** As {@link SnapshotDiff#between}, with the rows that enter and leave as the time passes. */
  public static List<FileChange> changes(
      Table table, @Nullable Snapshot from, @Nullable Snapshot to, Selection selection, Step time) {
    RollingWindow window = selection.window();
    if (!window.rolls()) {
      return between(table, from, to, selection, null);
    }
    List<FileChange> changes = new ArrayList<>();
    Moment now = new Moment(time.to(), window.within(time.to()));
    between(table, from, to, selection, now.only()).forEach(file -> changes.add(file.at(now)));
    if (from != null && time.from() != time.to()) {
      List<Span> edges = window.edges(time);
      Moment after = new Moment(time.to(), Span.inBoth(edges, now.only()));
      Moment before = new Moment(time.from(), Span.inBoth(edges, window.within(time.from())));
      between(table, null, from, selection, after.only())
          .forEach(file -> changes.add(file.at(after)));
      between(table, null, from, selection, before.only())
          .forEach(file -> changes.add(file.reversed().at(before)));
    }
    return changes;
  }

  private static List<FileChange> between(
      Table table,
      @Nullable Snapshot from,
      @Nullable Snapshot to,
      Selection selection,
      @Nullable List<Span> only) {
    if (only != null && only.isEmpty()) {
      return List.of();
    }
    Selection narrowed =
        only == null ? selection : selection.and(Span.anyOf(only, selection.columns()));
    return SnapshotDiff.between(table, from, to, narrowed.filterFor(table.schema()));
  }

  /** Where the rows lie that pass any scan's filter at that time. Null if anywhere. */
  private @Nullable List<Span> within(long millis) {
    List<Span> spans = new ArrayList<>();
    for (List<TimeBound> scan : scans) {
      Span span = null;
      for (TimeBound bound : scan) {
        Span turn = bound.role() == TimeBound.Role.NONE ? null : bound.turn(millis).orElse(null);
        if (turn != null && (span == null || span.fieldId() == turn.fieldId())) {
          long first = span == null ? Long.MIN_VALUE : span.first();
          long last = span == null ? Long.MAX_VALUE : span.last();
          span =
              bound.role() == TimeBound.Role.LOWER
                  ? new Span(turn.fieldId(), Math.max(first, turn.first()), last)
                  : new Span(turn.fieldId(), first, Math.min(last, turn.last()));
        }
      }
      if (span == null) {
        return null;
      }
      spans.add(span);
    }
    return spans;
  }

  /** Where the rows lie on which any comparison differs at the two times. Null if anywhere. */
  private @Nullable List<Span> edges(Step time) {
    List<Span> spans = new ArrayList<>();
    for (TimeBound bound : bounds().toList()) {
      Optional<Span> was = bound.turn(time.from());
      Optional<Span> is = bound.turn(time.to());
      if (was.isEmpty() || is.isEmpty()) {
        return null;
      }
      Span edge =
          new Span(
              bound.column().fieldId(),
              Math.min(was.get().first(), is.get().first()),
              Math.max(was.get().last(), is.get().last()));
      if (edge.first() <= edge.last()) {
        spans.add(edge);
      }
    }
    return spans;
  }
}
