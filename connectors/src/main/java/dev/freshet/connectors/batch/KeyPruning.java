package dev.freshet.connectors.batch;

import dev.freshet.connectors.diff.RowBounds;
import dev.freshet.connectors.diff.WholeBounds;
import dev.freshet.operators.batch.BytesVector;
import dev.freshet.operators.batch.LongVector;
import dev.freshet.operators.batch.ObjectVector;
import dev.freshet.operators.batch.Vector;
import dev.freshet.operators.engine.KeyFilters;
import dev.freshet.operators.hash.KeySet;
import org.apache.flink.table.data.DecimalData;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Turns the keys that a join has found into a filter by which Iceberg prunes files and pages. */
final class KeyPruning {
  /** More texts than these prune nothing. A list costs time for each file, row group and page. */
  private static final int KEYS_IN_A_LOOKUP = 4000;

  private static final int KEYS_IN_A_SCAN = 200;

  private KeyPruning() {}

  /** Every row of the columns that has the keys passes it. */
  static Expression of(KeyFilters filters, Schema columns, boolean isLookup) {
    Expression all = Expressions.alwaysTrue();
    for (KeyFilters.Filter filter : filters.all()) {
      KeySet keys = filter.keys();
      // The weight of a change is no column of the table.
      Types.NestedField column =
          filter.column() < columns.columns().size()
              ? columns.columns().get(filter.column())
              : null;
      if (column == null || !RowBounds.prunes(column.type())) {
        continue;
      }
      RowBounds bounds = bounds(column.type());
      if (keys.values() instanceof LongVector whole) {
        all = Expressions.and(all, WholeBounds.of(column, whole, keys.hasNull()));
      } else if (keys.count() <= (isLookup ? KEYS_IN_A_LOOKUP : KEYS_IN_A_SCAN)
          && addAll(keys.distinct(), column.type(), keys.hasNull(), bounds)) {
        all = Expressions.and(all, bounds.filter(column.name()));
      }
    }
    return all;
  }

  /** Whole numbers and dates are gathered as longs, since a key may be wider than its column. */
  static RowBounds bounds(Type type) {
    return new RowBounds(type.typeId().javaClass() == Integer.class ? Types.LongType.get() : type);
  }

  /** Returns false if it had to leave out a value: a time finer than Iceberg's. */
  static boolean addAll(Vector values, Type type, boolean withNull, RowBounds bounds) {
    for (int row = 0; row < values.size; row++) {
      if (values.isNull(row)) {
        if (withNull) {
          bounds.add(null);
        }
      } else if (values instanceof LongVector longs) {
        bounds.add(WholeBounds.value(longs.values[row], type));
      } else if (values instanceof BytesVector text) {
        bounds.add(
            new String(
                text.dictionary.copyOf(text.codes[row]), java.nio.charset.StandardCharsets.UTF_8));
      } else if (((ObjectVector) values).values[row] instanceof DecimalData decimal) {
        bounds.add(decimal.toBigDecimal());
      } else {
        return false;
      }
    }
    return true;
  }
}
