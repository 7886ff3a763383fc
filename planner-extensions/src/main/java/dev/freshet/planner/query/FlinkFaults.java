package dev.freshet.planner.query;

import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.annotation.Internal;

/**
 * Finds the aggregates and window functions that Flink's batch operators accept, and then give
 * wrong rows for.
 */
@Internal
public final class FlinkFaults extends RexShuttle {
  private final List<String> found = new ArrayList<>();

  /** The present node's ranks so far. */
  private final Set<SqlKind> ranks = EnumSet.noneOf(SqlKind.class);

  private FlinkFaults() {}

  /** A message about the first one. */
  public static Optional<String> in(RelNode tree) {
    FlinkFaults faults = new FlinkFaults();
    faults.visit(tree);
    return faults.found.stream().findFirst();
  }

  public static void requireNone(RelNode tree) {
    in(tree)
        .ifPresent(
            message -> {
              throw new StatementException(message);
            });
  }

  private void visit(RelNode node) {
    if (node instanceof Window window) {
      window.groups.forEach(
          group -> group.aggCalls.forEach(call -> checkNulls(call, call.ignoreNulls)));
    }
    if (node instanceof Aggregate aggregate) {
      aggregate.getAggCallList().forEach(this::checkJson);
    }
    node.accept(this);
    ranks.clear();
    node.getInputs().forEach(this::visit);
  }

  @Override
  public RexNode visitOver(RexOver call) {
    checkNulls(call, call.ignoreNulls());
    return super.visitOver(call);
  }

  @Override
  public RexNode visitSubQuery(RexSubQuery subQuery) {
    visit(subQuery.rel);
    return super.visitSubQuery(subQuery);
  }

  /** Flink turns the value into JSON in its place, and so the key too. */
  private void checkJson(AggregateCall call) {
    if (call.getAggregation().getKind() == SqlKind.JSON_OBJECTAGG
        && call.getArgList().get(0).equals(call.getArgList().get(1))) {
      found.add(
          "JSON_OBJECTAGG gives wrong keys where a key is its own value. Write the key as CONCAT(key, '').");
    }
  }

  /** Flink's shifts always count nulls, and its first and last values always skip them. */
  private void checkNulls(RexCall call, boolean ignoreNulls) {
    // Flink would compute it as it does the first, and give rows that tie different values.
    if (call.isA(SqlKind.CUME_DIST) && !ranks.isEmpty() && !ranks.contains(SqlKind.CUME_DIST)) {
      found.add(
          "CUME_DIST after a rank gives wrong rows on Flink's own operators, which this statement needs. Write it before the rank.");
    }
    if (call.isA(
        List.of(
            SqlKind.CUME_DIST,
            SqlKind.RANK,
            SqlKind.DENSE_RANK,
            SqlKind.PERCENT_RANK,
            SqlKind.ROW_NUMBER))) {
      ranks.add(call.getKind());
    }
    boolean skips = ignoreNulls && call.isA(List.of(SqlKind.LAG, SqlKind.LEAD));
    boolean picks = call.isA(List.of(SqlKind.FIRST_VALUE, SqlKind.LAST_VALUE));
    if ((skips || picks) && call.getOperands().get(0).getType().isNullable()) {
      found.add(
          call.getKind()
              + (skips ? " with IGNORE NULLS" : " of a value that can be null")
              + " gives wrong rows on Flink's own operators, which this statement needs."
              + " Put the window into a materialized view of its own, and read that.");
    }
  }
}
