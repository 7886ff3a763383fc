package dev.freshet.jobs.view;

import dev.freshet.planner.query.StoredTypes;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;

/** The schema, the partitioning and the sort order of a view's table. */
@Internal
public record ViewShape(Schema schema, PartitionSpec partitioning, SortOrder order) {
  public static ViewShape of(
      RelDataType query,
      List<String> columnList,
      List<Statement.PartitionField> partitionBy,
      List<String> orderBy) {
    List<String> names = columnList.isEmpty() ? query.getFieldNames() : columnList;
    if (names.size() != query.getFieldCount()) {
      throw new StatementException(
          "The view names "
              + names.size()
              + " columns, and its query gives "
              + query.getFieldCount()
              + ".");
    }

    for (int i = 0; i < names.size(); i++) {
      if (names.indexOf(names.get(i)) != i) {
        throw new StatementException(
            "Column " + names.get(i) + " stands twice. Give one of them another name.");
      }
      if (names.get(i).equals(MetadataColumns.ROW_POSITION.name())) {
        throw new StatementException(
            "Iceberg's readers need the name "
                + names.get(i)
                + " to apply deletes. Give that column another name.");
      }
      RelDataType type = query.getFieldList().get(i).getType();
      if (!StoredTypes.isStorable(type)) {
        throw new StatementException(
            "Column "
                + names.get(i)
                + " has type "
                + type
                + ", which a view cannot store. Cast it to another type.");
      }
    }
    Schema schema = StoredTypes.schema(names, query);
    return new ViewShape(
        schema, TableLayout.partitioning(schema, partitionBy), TableLayout.order(schema, orderBy));
  }
}
