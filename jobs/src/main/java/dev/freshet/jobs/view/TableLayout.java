package dev.freshet.jobs.view;

import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.types.Types;

/** Turns {@code PARTITION BY} and {@code ORDER BY} into Iceberg's terms. */
@Internal
public final class TableLayout {
  private TableLayout() {}

  public static PartitionSpec partitioning(Schema schema, List<Statement.PartitionField> fields) {
    PartitionSpec.Builder spec = PartitionSpec.builderFor(schema);
    fields.forEach(field -> add(field, spec, schema));
    return spec.build();
  }

  static SortOrder order(Schema schema, List<String> columns) {
    SortOrder.Builder order = SortOrder.builderFor(schema);
    columns.stream().map(name -> column(schema, name, "ORDER BY")).distinct().forEach(order::asc);
    return order.build();
  }

  /** The column of that name, or else the one whose name differs only in case. */
  private static String column(Schema schema, String name, String clause) {
    List<String> columns = schema.columns().stream().map(Types.NestedField::name).toList();
    List<String> near = columns.stream().filter(name::equalsIgnoreCase).toList();
    if (!near.contains(name) && near.size() != 1) {
      throw new StatementException(
          clause + " names column " + name + ", which is not among the columns " + columns + ".");
    }
    return near.contains(name) ? name : near.get(0);
  }

  private static void add(
      Statement.PartitionField field, PartitionSpec.Builder spec, Schema schema) {
    String transform =
        field.transform() == null ? "identity" : field.transform().toLowerCase(Locale.ROOT);
    List<String> arguments = new ArrayList<>(field.arguments());
    int width = 0;
    if (arguments.size() == 2 && transform.equals("date_trunc")) {
      transform = arguments.remove(0).toLowerCase(Locale.ROOT);
    } else if (arguments.size() == 2
        && (transform.equals("bucket") || transform.equals("truncate"))) {
      width =
          (int)
              Setting.number(
                  "The number in " + transform,
                  arguments.remove(arguments.get(0).matches("-?\\d+") ? 0 : 1),
                  1,
                  Integer.MAX_VALUE);
    }
    String column = arguments.size() == 1 ? column(schema, arguments.get(0), "PARTITION BY") : "";
    switch (arguments.size() > 1 ? "" : transform + (width > 0 ? "(n)" : "")) {
      case "identity" -> spec.identity(column);
      case "year", "years" -> spec.year(column);
      case "month", "months" -> spec.month(column);
      case "day", "days" -> spec.day(column);
      case "hour", "hours" -> spec.hour(column);
      case "bucket(n)" -> spec.bucket(column, width);
      case "truncate(n)" -> spec.truncate(column, width);
      default ->
          throw new StatementException(
              "PARTITION BY cannot use "
                  + field.transform()
                  + "("
                  + String.join(", ", field.arguments())
                  + "). It takes a column, year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c).");
    }
  }
}
