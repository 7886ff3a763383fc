package dev.freshet.planner.inprocess;

import dev.freshet.planner.query.JoinKeys;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** Joins two lists of rows. */
record HashJoin(Join join, JoinKeys on, Scalars scalars, Budget budget) {
  List<GenericRowData> apply(List<GenericRowData> left, List<GenericRowData> right) {
    JoinRelType type = join.getJoinType();
    Map<ByteBuffer, List<Integer>> byKey = index(right);
    KeyBytes key = new KeyBytes(Evaluation.typeOf(join.getLeft()), on.left());
    BiPredicate<RowData, RowData> rest =
        scalars.condition(join, left.isEmpty() || byKey.isEmpty() ? List.of() : on.rest());
    BitSet matched = new BitSet();
    List<GenericRowData> rows = new ArrayList<>();
    for (GenericRowData row : left) {
      boolean found = false;
      for (int candidate : byKey.getOrDefault(key.of(row), List.of())) {
        if (!rest.test(row, right.get(candidate))) {
          budget.mismatch();
          continue;
        }
        found = true;
        if (!type.projectsRight()) {
          break;
        }
        matched.set(candidate);
        rows.add(pair(row, right.get(candidate)));
      }
      if (type == (found ? JoinRelType.SEMI : JoinRelType.ANTI)) {
        rows.add(row);
      } else if (!found && type.generatesNullsOnRight()) {
        rows.add(pair(row, null));
      }
    }
    if (type.generatesNullsOnLeft()) {
      for (int i = matched.nextClearBit(0); i < right.size(); i = matched.nextClearBit(i + 1)) {
        rows.add(pair(null, right.get(i)));
      }
    }
    return rows;
  }

  /** The places of the rows that can match. */
  private Map<ByteBuffer, List<Integer>> index(List<GenericRowData> right) {
    KeyBytes key = new KeyBytes(Evaluation.typeOf(join.getRight()), on.right());
    List<Integer> strict =
        on.keys().stream().filter(JoinKeys.Key::strict).map(JoinKeys.Key::right).toList();
    Map<ByteBuffer, List<Integer>> byKey = new HashMap<>();
    for (int i = 0; i < right.size(); i++) {
      if (strict.stream().noneMatch(right.get(i)::isNullAt)) {
        byKey.computeIfAbsent(key.of(right.get(i)), unused -> new ArrayList<>(1)).add(i);
      }
    }
    return byKey;
  }

  private GenericRowData pair(@Nullable GenericRowData left, @Nullable GenericRowData right) {
    GenericRowData row = budget.newRow(join.getRowType().getFieldCount());
    for (int i = 0; left != null && i < left.getArity(); i++) {
      row.setField(i, left.getField(i));
    }
    for (int i = 0; right != null && i < right.getArity(); i++) {
      row.setField(row.getArity() - right.getArity() + i, right.getField(i));
    }
    return row;
  }
}
