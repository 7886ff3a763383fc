package dev.freshet.operators.join;

import dev.freshet.operators.change.ChangeBatcher;
import dev.freshet.operators.change.ChangeCursor;
import dev.freshet.operators.route.Outlet;
import dev.freshet.operators.row.Layout;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.operators.stage.KeyRows;
import dev.freshet.operators.stage.PostponedRows;
import dev.freshet.operators.stage.RowCount;
import dev.freshet.operators.stage.Run;
import dev.freshet.operators.stage.RunOperator;
import java.util.List;
import java.util.function.BiPredicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Inner, outer, semi and anti joins.
 *
 * <p>With {@code a} and {@code a'} a left row's count before and after, and {@code b}, {@code b'} a
 * right row's, a matching pair changes by {@code a'b' - ab}. A row that stands alone in the output,
 * padded or in a semi or anti join, changes by {@code a'[m'] - a[m]}, where {@code m} is whether it
 * qualifies. State is the two inputs and nothing more.
 */
@Internal
public final class JoinOperator implements RunOperator {
  /** Which rows a join keeps. */
  public enum Kind {
    INNER,
    LEFT,
    RIGHT,
    FULL,
    SEMI,
    ANTI
  }

  /**
   * Describes a join.
   *
   * @param strictKeys the left key columns that are compared with {@code =}, so that null matches
   *     nothing
   * @param condition what a pair must meet besides equal keys
   */
  public record Spec(
      Kind kind,
      Layout left,
      Layout right,
      List<Integer> strictKeys,
      @Nullable PairCondition condition)
      implements RunOperator.Factory {
    @Override
    public List<Layout> layouts() {
      return List.of(left, right);
    }

    @Override
    public RunOperator open(Outlet outlet) {
      return new JoinOperator(this, condition == null ? null : condition.open(outlet.functions()));
    }
  }

  /** Whether a row had a match before the epoch, and has one after it. */
  private record Matched(boolean before, boolean after) {}

  private final Kind kind;

  /** For each place in the key, whether a null there matches nothing. */
  private final boolean[] strict;

  private final @Nullable BiPredicate<RowData, RowData> condition;
  private final RowCodec leftCodec;
  private final RowCodec rightCodec;
  private final JoinOutput output;

  private JoinOperator(Spec spec, @Nullable BiPredicate<RowData, RowData> condition) {
    this.kind = spec.kind();
    List<Integer> key = spec.left().key();
    this.strict = new boolean[key.size()];
    for (int i = 0; i < strict.length; i++) {
      strict[i] = spec.strictKeys().contains(key.get(i));
    }
    this.condition = condition;
    this.leftCodec = new RowCodec(spec.left());
    this.rightCodec = new RowCodec(spec.right());
    this.output =
        new JoinOutput(spec.left(), kind == Kind.SEMI || kind == Kind.ANTI ? null : spec.right());
  }

  @Override
  public void process(Run run, ChangeBatcher out) {
    if (leftCodec.hasNull(run.key(), strict)) {
      passUnmatched(run, out);
      return;
    }
    boolean leftWaits = postponesOrSettles(run, 0);
    boolean rightWaits = postponesOrSettles(run, 1);
    if (!leftWaits && !rightWaits && storeUnmatched(run)) {
      return;
    }
    KeyRows left =
        leftWaits ? KeyRows.postponing(run, 0, leftCodec) : new KeyRows(run, 0, leftCodec);
    KeyRows right =
        rightWaits ? KeyRows.postponing(run, 1, rightCodec) : new KeyRows(run, 1, rightCodec);
    if (kind != Kind.SEMI && kind != Kind.ANTI) {
      emitPairs(left, right, out);
    }
    if (keepsAlone(true)) {
      emitAlone(left, right, true, out);
    }
    if (keepsAlone(false)) {
      emitAlone(right, left, false, out);
    }
    left.close();
    right.close();
  }

  @Override
  public void flush(ChangeBatcher out) {
    output.flush(out);
  }

  /**
   * Whether an input's changes are to wait. They can if no row of the other input needs its stored
   * rows. If they do not, those that wait under this key are settled.
   */
  private boolean postponesOrSettles(Run run, int input) {
    if (!run.hasChanges(1 - input) && !keepsAlone(input == 1) && PostponedRows.pay(run, input)) {
      return true;
    }
    PostponedRows.settle(run, input);
    return false;
  }

  /** The common case of a backfill: a new key has rows on one side, and they give no output. */
  private boolean storeUnmatched(Run run) {
    boolean isLeft = run.hasChanges(0);
    return isLeft != run.hasChanges(1)
        && (kind == Kind.SEMI || !keepsAlone(isLeft))
        && KeyRows.comesLast(run, isLeft ? 1 : 0)
        && KeyRows.append(run, isLeft ? 0 : 1);
  }

  /** Rows with a null key can never match, so they need no state. */
  private void passUnmatched(Run run, ChangeBatcher out) {
    for (int input = 0; input < 2; input++) {
      boolean isLeft = input == 0;
      for (ChangeCursor changes = run.changes(input); changes.next(); ) {
        if (keepsAlone(isLeft) && kind != Kind.SEMI) {
          RowCount row =
              new RowCount(isLeft ? leftCodec : rightCodec, changes, 0, changes.weight());
          emitAlone(row, isLeft, changes.weight(), out);
        }
      }
    }
  }

  private void emitPairs(KeyRows left, KeyRows right, ChangeBatcher out) {
    if (left.hasChanges()) {
      right.cacheIfSmall();
      for (RowCount a : left.changed()) {
        for (RowCount b : right.all()) {
          emitPair(a, b, out);
        }
      }
    }
    if (right.hasChanges() && !left.wasEmpty()) {
      for (RowCount a : left.all()) {
        if (!a.changed()) {
          for (RowCount b : right.changed()) {
            emitPair(a, b, out);
          }
        }
      }
    }
  }

  private void emitPair(RowCount a, RowCount b, ChangeBatcher out) {
    long weight = Math.multiplyExact(a.after(), b.after()) - a.before() * b.before();
    if (weight != 0 && matches(a, b)) {
      output.add(a, b, weight, out);
    }
  }

  private void emitAlone(KeyRows own, KeyRows other, boolean isLeft, ChangeBatcher out) {
    Matched forAll = condition == null ? matched(null, other, isLeft) : null;
    boolean othersMatter = forAll != null ? forAll.before() != forAll.after() : other.hasChanges();
    if (forAll == null) {
      other.cacheIfSmall();
    }
    boolean keepsMatched = kind == Kind.SEMI;
    for (RowCount row : othersMatter ? own.all() : own.changed()) {
      if (forAll == null && !row.changed() && !matchesAChange(row, other, isLeft)) {
        continue;
      }
      Matched matched = forAll != null ? forAll : matched(row, other, isLeft);
      long weight =
          (matched.after() == keepsMatched ? row.after() : 0)
              - (matched.before() == keepsMatched ? row.before() : 0);
      if (weight != 0) {
        emitAlone(row, isLeft, weight, out);
      }
    }
  }

  private boolean matchesAChange(RowCount row, KeyRows other, boolean isLeft) {
    for (RowCount candidate : other.changed()) {
      if (isLeft ? matches(row, candidate) : matches(candidate, row)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Tests only pairs that stood together before or stand together after. A null row matches all.
   */
  private Matched matched(@Nullable RowCount row, KeyRows other, boolean isLeft) {
    boolean askBefore = !other.wasEmpty() && (row == null || row.before() > 0);
    boolean askAfter = row == null || row.after() > 0;
    boolean before = false;
    boolean after = false;
    for (RowCount candidate : other.all()) {
      boolean tellsBefore = askBefore && !before && candidate.before() > 0;
      boolean tellsAfter = askAfter && !after && candidate.after() > 0;
      if ((tellsBefore || tellsAfter)
          && (row == null || (isLeft ? matches(row, candidate) : matches(candidate, row)))) {
        before |= tellsBefore;
        after |= tellsAfter;
      }
      if (before == askBefore && after == askAfter) {
        break;
      }
    }
    return new Matched(before, after);
  }

  private boolean matches(RowCount a, RowCount b) {
    return condition == null || condition.test(a.row(), b.row());
  }

  private boolean keepsAlone(boolean isLeft) {
    return switch (kind) {
      case INNER -> false;
      case LEFT, SEMI, ANTI -> isLeft;
      case RIGHT -> !isLeft;
      case FULL -> true;
    };
  }

  private void emitAlone(RowCount row, boolean isLeft, long weight, ChangeBatcher out) {
    output.add(isLeft ? row : null, isLeft ? null : row, weight, out);
  }
}
