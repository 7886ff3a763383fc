package dev.freshet.connectors.format;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Types;

/**
 * An index: a sorted copy of some of a table's columns.
 *
 * @param columnsJson those columns as the table had them, in Iceberg's JSON. The index's own table
 *     has them in the same order.
 * @param keyIds the field ids of its key, in order
 */
@Internal
public record IndexDefinition(
    String name, String tableUuid, String columnsJson, List<Integer> keyIds)
    implements Serializable {
  /** A lookup of one key decodes about so many rows. */
  public static final int PAGE_ROWS = 2048;

  public Schema columns() {
    return SchemaParser.fromJson(columnsJson);
  }

  /** Whether it holds these columns of the table, with the types that they have now. */
  public boolean covers(List<Types.NestedField> needed) {
    Schema own = columns();
    return needed.stream().allMatch(column -> column.type().equals(own.findType(column.fieldId())));
  }

  /** The index table's columns for some of the base table's that it {@link #covers}. */
  public Schema translate(Schema base, Schema index) {
    List<Integer> ids = columns().columns().stream().map(Types.NestedField::fieldId).toList();
    List<Types.NestedField> columns =
        base.columns().stream()
            .map(
                column ->
                    Types.NestedField.from(index.columns().get(ids.indexOf(column.fieldId())))
                        .withName(column.name())
                        .build())
            .toList();
    return new Schema(columns);
  }
}
