package dev.freshet.jobs.sql;

import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.view.TableLayout;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.flink.sql.parser.ddl.SqlCreateTable;
import org.apache.flink.sql.parser.ddl.SqlReplaceTableAs;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.operations.ExecutableOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.ddl.CreateTableOperation;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.jspecify.annotations.Nullable;

/**
 * {@code CREATE TABLE ... PARTITIONED BY (day(ts), ...)}. Flink knows no transforms, so it makes
 * the table without partitions, and the partitioning follows in a second commit.
 */
record PartitionedTableOperation(
    CreateTableOperation create, PartitionSpec partitioning, Session session)
    implements ExecutableOperation {

  /** Takes a partitioning that has a transform out of the statement. Any other stays Flink's. */
  static List<Statement.PartitionField> takeTransforms(SqlNode statement) {
    SqlNodeList keys =
        statement instanceof SqlCreateTable table
            ? table.getPartitionKeyList()
            : statement instanceof SqlReplaceTableAs table
                ? table.getPartitionKeyList()
                : SqlNodeList.EMPTY;
    if (keys.stream().allMatch(key -> key instanceof SqlIdentifier name && name.isSimple())) {
      return List.of();
    }
    List<Statement.PartitionField> fields =
        keys.stream()
            .map(
                key ->
                    key instanceof SqlCall call && call.operandCount() > 0
                        ? new Statement.PartitionField(
                            call.getOperator().getName(),
                            call.getOperandList().stream()
                                .map(PartitionedTableOperation::textOf)
                                .toList())
                        : new Statement.PartitionField(null, List.of(textOf(key))))
            .toList();
    keys.clear();
    return fields;
  }

  private static String textOf(@Nullable SqlNode argument) {
    return String.valueOf(argument instanceof SqlLiteral literal ? literal.toValue() : argument);
  }

  static Operation of(Operation operation, List<Statement.PartitionField> fields, Session session) {
    if (!(operation instanceof CreateTableOperation create)
        || create.isTemporary()
        || session.icebergCatalog(create.getTableIdentifier().getCatalogName()).isEmpty()) {
      throw new StatementException(
          "A partition transform needs a plain CREATE TABLE in an Iceberg catalog. Fill the table with INSERT afterwards.");
    }
    DdlCheck.require(create, () -> session);
    try {
      Schema schema = FlinkSchemaUtil.convert(create.getCatalogTable().getResolvedSchema());
      return new PartitionedTableOperation(
          create, TableLayout.partitioning(schema, fields), session);
    } catch (RuntimeException e) {
      throw StatementException.from(
          "Cannot create table " + LakeTable.label(create.getTableIdentifier()) + ": ", e);
    }
  }

  @Override
  public TableResultInternal execute(ExecutableOperation.Context context) {
    ObjectIdentifier name = create.getTableIdentifier();
    boolean existed = session.findTable(name).isPresent();
    TableResultInternal result = create.execute(context);
    if (!existed) {
      try {
        partition(session.table(name.toList()).table());
      } catch (RuntimeException e) {
        context.getCatalogManager().dropTable(name, true);
        throw StatementException.from("Cannot partition table " + LakeTable.label(name) + ": ", e);
      }
    }
    return result;
  }

  private void partition(Table table) {
    UpdatePartitionSpec update = table.updateSpec();
    for (PartitionField field : partitioning.fields()) {
      String column = partitioning.schema().findColumnName(field.sourceId());
      update.addField(field.name(), Expressions.transform(column, field.transform()));
    }
    update.commit();
  }

  @Override
  public String asSummaryString() {
    return create.asSummaryString();
  }
}
