package dev.freshet.planner.refresh;

import static dev.freshet.connectors.batch.TableStep.Side.AFTER;
import static dev.freshet.connectors.batch.TableStep.Side.BEFORE;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.CASE;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.COUNT;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.EQUALS;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.GREATER_THAN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.GREATER_THAN_OR_EQUAL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.IS_NULL;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.LESS_THAN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.MAX;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.MIN;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.MINUS;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.OR;
import static org.apache.calcite.sql.fun.SqlStdOperatorTable.PLUS;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.util.ImmutableBitSet;

/**
 * The change of a window near the end of long partitions, from their {@link Tail} alone.
 *
 * <pre>
 * Δ = carry(Window(tail') − Window(tail))
 * </pre>
 *
 * It serves a partition whose tail begins with enough rows that come before all of its changed
 * ones: its lead-in. There a running result is compared with the stored one, which tells what the
 * rows before the tail carry into it.
 */
final class WindowTailRule {
  /** The rule's change, and the keys of the touched partitions that it leaves out. */
  record Result(RelNode change, RelNode otherKeys) {}

  private final Window window;
  private final WindowCalls calls;
  private final Tail tail;
  private final RexBuilder rex;
  private final List<Integer> keys;
  private final int width;

  private WindowTailRule(Window window, WindowCalls calls, Tail tail) {
    this.window = window;
    this.calls = calls;
    this.tail = tail;
    this.rex = Weights.rex(window);
    this.keys = window.groups.get(0).keys.asList();
    this.width = window.getInput().getRowType().getFieldCount();
  }

  /** Empty where every partition is to be computed whole. */
  static Optional<Result> apply(Window window, Leaf stored, Delta input, Reads reads) {
    Optional<WindowCalls> calls = reads.isCareful() ? Optional.empty() : WindowCalls.of(window);
    if (calls.isEmpty()) {
      return Optional.empty();
    }
    long changed =
        Scan.allIn(input.rows()).stream().filter(Scan::isChanges).mapToLong(Scan::rows).sum();
    return Tail.of(
            stored, window.groups.get(0).orderKeys.getFieldCollations().get(0), changed, reads)
        .map(tail -> new WindowTailRule(window, calls.get(), tail).plan(stored, input, reads));
  }

  private Result plan(Leaf stored, Delta input, Reads reads) {
    RelNode cuts = cuts(input.rows());
    RelNode old = Weights.withKeys(tail.of(stored, BEFORE, reads), keys, cuts);
    RelNode before = over(old);
    RelNode after = over(Weights.withKeys(tail.of(window.getInput(), AFTER, reads), keys, cuts));
    RelNode carries = carries(leadIn(old, cuts), leadIn(before, cuts));
    RelNode differing =
        Weights.joinOnKeys(
            Weights.net(Weights.difference(after, before)), keys, carries, JoinRelType.INNER);
    List<RexNode> all = Weights.columns(differing);
    int weight = window.getRowType().getFieldCount();
    List<RexNode> columns = new ArrayList<>(all.subList(0, weight + 1));
    for (int call = 0; call < calls.carries().size(); call++) {
      columns.set(
          width + call,
          carried(call, all.get(width + call), all.get(weight + 1 + keys.size() + call)));
    }
    return new Result(
        Weights.project(differing, columns),
        Weights.joinOnKeys(
            cuts, ImmutableBitSet.range(keys.size()).asList(), carries, JoinRelType.ANTI));
  }

  /** The window over the rows' leading columns. */
  private RelNode over(RelNode rows) {
    RelNode input =
        Weights.project(
            rows, Weights.columns(rows).subList(0, width), window.getInput().getRowType());
    return window.copy(window.getTraitSet(), List.of(input));
  }

  /** Each touched partition's keys, and the place of its first change: null if that is unknown. */
  private RelNode cuts(RelNode change) {
    List<Integer> read = new ArrayList<>(keys);
    read.add(tail.order().getFieldIndex());
    RelNode places = Weights.pick(change, read);
    List<Integer> place = List.of(keys.size());
    RelNode first =
        byKeys(
            places,
            List.of(
                Weights.call(tail.descends() ? MAX : MIN, places, keys.size(), place),
                Weights.call(COUNT, places, keys.size(), place),
                Weights.call(COUNT, places, keys.size(), List.of())));
    List<RexNode> all = Weights.columns(first);
    List<RexNode> columns = new ArrayList<>(all.subList(0, keys.size()));
    RexNode cut = all.get(keys.size());
    RexNode hasNoNull = rex.makeCall(EQUALS, all.subList(keys.size() + 1, keys.size() + 3));
    columns.add(
        tail.hasNulls()
            ? cut
            : rex.makeCall(CASE, hasNoNull, cut, rex.makeNullLiteral(cut.getType())));
    return Weights.project(first, columns);
  }

  /**
   * For each partition: its keys, its lead-in's rows, and each call's least and greatest result.
   */
  private RelNode leadIn(RelNode rows, RelNode cuts) {
    int rowWidth = rows.getRowType().getFieldCount();
    RexNode isEarlier =
        rex.makeCall(
            tail.descends() ? GREATER_THAN : LESS_THAN,
            rex.makeInputRef(rows, tail.order().getFieldIndex()),
            rex.makeInputRef(Weights.weightOf(cuts).getType(), rowWidth + keys.size()));
    RexNode condition =
        RexUtil.composeConjunction(rex, List.of(Weights.sameKeys(rows, keys, cuts), isEarlier));
    List<Integer> read = new ArrayList<>(keys);
    IntStream.range(width, rowWidth).forEach(read::add);
    RelNode results =
        Weights.pick(
            LogicalJoin.create(rows, cuts, List.of(), condition, Set.of(), JoinRelType.SEMI), read);
    List<AggregateCall> figures = new ArrayList<>();
    figures.add(Weights.call(COUNT, results, keys.size(), List.of()));
    for (int call = 0; call < calls.carries().size(); call++) {
      List<Integer> result = List.of(keys.size() + call);
      boolean isRunning = calls.carries().get(call) != WindowCalls.Carry.NOTHING;
      figures.add(Weights.call(isRunning ? MIN : COUNT, results, keys.size(), result));
      figures.add(Weights.call(isRunning ? MAX : COUNT, results, keys.size(), result));
    }
    return byKeys(results, figures);
  }

  private RelNode byKeys(RelNode rows, List<AggregateCall> figures) {
    return LogicalAggregate.create(
        rows, List.of(), ImmutableBitSet.range(keys.size()), null, figures);
  }

  /** The keys of the partitions that the rule serves, and what is carried into each call. */
  private RelNode carries(RelNode stored, RelNode computed) {
    RelNode both =
        Weights.joinOnKeys(
            stored, ImmutableBitSet.range(keys.size()).asList(), computed, JoinRelType.INNER);
    List<RexNode> all = Weights.columns(both);
    List<RexNode> columns = new ArrayList<>(all.subList(0, keys.size()));
    List<RexNode> needs = new ArrayList<>();
    needs.add(rex.makeCall(GREATER_THAN_OR_EQUAL, all.get(keys.size()), number(calls.leadIn())));
    for (int call = 0; call < calls.carries().size(); call++) {
      int least = keys.size() + 1 + 2 * call;
      int leastComputed = least + stored.getRowType().getFieldCount();
      WindowCalls.Carry carry = calls.carries().get(call);
      if (carry == WindowCalls.Carry.SUM) {
        // Otherwise a sum has wrapped around, and the least of the two may be of different rows.
        for (int low : List.of(least, leastComputed)) {
          needs.add(
              rex.makeCall(
                  GREATER_THAN_OR_EQUAL, exact(MINUS, all.get(low + 1), all.get(low)), number(0)));
        }
        columns.add(exact(MINUS, all.get(least), all.get(leastComputed)));
      } else {
        columns.add(all.get(carry == WindowCalls.Carry.GREATEST ? least + 1 : least));
      }
    }
    return Weights.project(
        LogicalFilter.create(both, RexUtil.composeConjunction(rex, needs)), columns);
  }

  private RexNode carried(int call, RexNode result, RexNode carry) {
    return switch (calls.carries().get(call)) {
      case NOTHING -> result;
      case SUM -> exact(PLUS, result, carry);
      case LEAST -> extreme(LESS_THAN, result, carry);
      case GREATEST -> extreme(GREATER_THAN, result, carry);
    };
  }

  private RexNode extreme(SqlOperator beats, RexNode result, RexNode carry) {
    return rex.makeCall(
        CASE,
        rex.makeCall(OR, rex.makeCall(IS_NULL, result), rex.makeCall(beats, carry, result)),
        carry,
        result);
  }

  /** In the first operand's type, since the one that Flink derives may lose digits. */
  private RexNode exact(SqlOperator operator, RexNode a, RexNode b) {
    RelDataType type = rex.getTypeFactory().createTypeWithNullability(a.getType(), true);
    return rex.makeCall(type, operator, List.of(a, b));
  }

  private RexNode number(long value) {
    return rex.makeBigintLiteral(BigDecimal.valueOf(value));
  }
}
