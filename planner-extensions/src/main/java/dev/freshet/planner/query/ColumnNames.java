package dev.freshet.planner.query;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.util.Util;

/**
 * Names the columns that a query leaves without an alias after their function: {@code count},
 * {@code sum}.
 */
final class ColumnNames {
  private static final Pattern GENERATED = Pattern.compile("EXPR\\$\\d+");

  private ColumnNames() {}

  static List<String> of(SqlNode validatedQuery, List<String> flinkNames) {
    List<SqlNode> items = selectList(validatedQuery);
    Set<String> taken = new HashSet<>(flinkNames);
    List<String> names = new ArrayList<>(flinkNames);
    for (int i = 0; i < names.size(); i++) {
      if (GENERATED.matcher(names.get(i)).matches()) {
        String base =
            (i < items.size() ? nameOf(items.get(i)) : Optional.<String>empty())
                .orElse("column" + (i + 1));
        String name = base;
        for (int suffix = 2; !taken.add(name); suffix++) {
          name = base + "_" + suffix;
        }
        names.set(i, name);
      }
    }
    return names;
  }

  private static List<SqlNode> selectList(SqlNode query) {
    if (query instanceof SqlSelect select) {
      return select.getSelectList();
    } else if (query instanceof SqlWith with) {
      return selectList(with.body);
    }
    return query.isA(SqlKind.SET_QUERY) ? selectList(((SqlCall) query).operand(0)) : List.of();
  }

  private static Optional<String> nameOf(SqlNode item) {
    if (item instanceof SqlIdentifier column) {
      return Optional.of(Util.last(column.names))
          .filter(name -> !GENERATED.matcher(name).matches());
    }
    if (!(item instanceof SqlCall call)) {
      return Optional.empty();
    }
    return switch (call.getKind()) {
      case AS, CAST, OVER, FILTER -> nameOf(call.operand(0));
      default ->
          Optional.of(call.getOperator().getName().toLowerCase(Locale.ROOT))
              .filter(name -> call.getOperator() instanceof SqlFunction);
    };
  }
}
