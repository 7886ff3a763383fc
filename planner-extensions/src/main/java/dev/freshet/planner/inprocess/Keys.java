package dev.freshet.planner.inprocess;

import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.operators.row.RowCodec;
import dev.freshet.planner.query.JoinKeys;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The rows that are wanted of a node: for some of its columns, the values that they may have, null
 * among them or not. Values are as Iceberg has them, with whole numbers and dates as longs.
 */
record Keys(Map<Integer, Set<Object>> values) {
  static final Keys ALL = new Keys(Map.of());

  /** Stands for null in a set of values. */
  private static final Object NULL = new Object();

  /** The values that a join's keys have in one side's rows, as keys of the other side. */
  static Keys joining(
      List<GenericRowData> rows, RelDataType type, List<JoinKeys.Key> keys, boolean rowsAreLeft) {
    Keys all = ALL;
    for (JoinKeys.Key key : keys) {
      int own = rowsAreLeft ? key.left() : key.right();
      if (canHold(type.getFieldList().get(own).getType())) {
        Set<Object> values = new HashSet<>();
        rows.forEach(row -> values.add(plain(row.getField(own))));
        if (key.strict()) {
          values.remove(NULL);
        }
        all = all.and(rowsAreLeft ? key.right() : key.left(), values);
      }
    }
    return all;
  }

  private static boolean canHold(RelDataType type) {
    return switch (type.getSqlTypeName()) {
      case TINYINT, SMALLINT, INTEGER, BIGINT, DATE, DECIMAL, CHAR, VARCHAR -> true;
      case TIMESTAMP, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> true;
      default -> false;
    };
  }

  private static Object plain(@Nullable Object value) {
    if (value == null) {
      return NULL;
    } else if (value instanceof Long) {
      return value;
    } else if (value instanceof Number whole) {
      return whole.longValue();
    } else if (value instanceof DecimalData decimal) {
      return decimal.toBigDecimal();
    } else if (value instanceof TimestampData time) {
      return time.getMillisecond() * 1000 + time.getNanoOfMillisecond() / 1000;
    }
    return value.toString();
  }

  boolean isAll() {
    return values.isEmpty();
  }

  boolean isNone() {
    return values.values().stream().anyMatch(Set::isEmpty);
  }

  Keys and(Keys more) {
    Keys all = this;
    for (Map.Entry<Integer, Set<Object>> column : more.values.entrySet()) {
      all = all.and(column.getKey(), column.getValue());
    }
    return all;
  }

  private Keys and(int column, Set<Object> allowed) {
    Map<Integer, Set<Object>> all = new HashMap<>(values);
    all.merge(
        column, allowed, (a, b) -> a.stream().filter(b::contains).collect(Collectors.toSet()));
    return new Keys(all);
  }

  /** The same on an input's columns, less those that the input does not have. */
  Keys onto(IntFunction<Optional<Integer>> inputColumn) {
    Keys all = ALL;
    for (Map.Entry<Integer, Set<Object>> column : values.entrySet()) {
      Optional<Integer> target = inputColumn.apply(column.getKey());
      all = target.isPresent() ? all.and(target.get(), column.getValue()) : all;
    }
    return all;
  }

  Predicate<RowData> test(RowType type) {
    RowData.FieldGetter[] getters = RowCodec.getters(type);
    return values.entrySet().stream()
        .<Predicate<RowData>>map(
            column -> {
              RowData.FieldGetter getter = getters[column.getKey()];
              Set<Object> allowed = column.getValue();
              return row -> allowed.contains(plain(getter.getFieldOrNull(row)));
            })
        .reduce(Predicate::and)
        .orElse(row -> true);
  }

  /** A filter that the wanted rows of a table's columns all pass. */
  Expression pruning(Schema columns) {
    Expression all = Expressions.alwaysTrue();
    for (Map.Entry<Integer, Set<Object>> entry : values.entrySet()) {
      Types.NestedField column = columns.columns().get(entry.getKey());
      if (RowBounds.prunes(column.type())) {
        boolean isInt = column.type().typeId().javaClass() == Integer.class;
        RowBounds bounds = new RowBounds(isInt ? Types.LongType.get() : column.type());
        entry.getValue().forEach(value -> bounds.add(value == NULL ? null : value));
        all = Expressions.and(all, bounds.filter(column.name()));
      }
    }
    return all;
  }
}
