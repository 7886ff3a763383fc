package dev.freshet.jobs.select;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.rewrite.QueryRewrite;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.QueryTables;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.StoredTypes;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.refresh.Reads;
import dev.freshet.planner.select.SelectCheck;
import dev.freshet.planner.select.SelectPlan;
import java.util.HashMap;
import java.util.Map;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.delegation.Parser;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Snapshot;

/**
 * Binds a query's scans to snapshots: each table's current one, and a view's that answers a part.
 */
final class BoundSelect {
  private final QueryTables tables;
  private final Map<ViewDefinition.BaseTable, TableStep> steps = new HashMap<>();

  private BoundSelect(QueryTables tables) {
    this.tables = tables;
  }

  /**
   * The query over the files of its tables, in the form of a {@link SelectPlan}.
   *
   * @throws Unsupported if it needs Flink's operators or connectors
   */
  static RelNode of(RelNode query, QueryTables tables, Parser flink, QueryPlanner planner) {
    SelectCheck.obstacle(query)
        .ifPresent(
            construct -> {
              throw new Unsupported(construct, "");
            });
    tables.level(query);
    BoundSelect bound = new BoundSelect(tables);
    SelectPlan plan =
        SelectPlan.of(QueryRewrite.apply(bound.tables, flink, query), bound::bind, planner);
    RelDataTypeFactory types = query.getCluster().getTypeFactory();
    for (RelDataTypeField column : query.getRowType().getFieldList()) {
      RelDataType planned =
          plan.rows().getRowType().getFieldList().get(column.getIndex()).getType();
      // A batch's layout follows its types, and the reader goes by the query's.
      if (!SqlTypeUtil.equalSansNullability(types, column.getType(), planned)) {
        throw new Unsupported("the type of column " + column.getName(), "");
      }
    }
    Map<Integer, TableStep> inputs = new HashMap<>();
    plan.tables()
        .forEach(table -> inputs.put(inputs.size(), requireNonNull(bound.steps.get(table))));
    return new Reads(inputs).bind(plan.rows(), TableStep.Side.AFTER, Map.of());
  }

  private ViewDefinition.BaseTable bind(TableScan scan) {
    String name = String.join(".", scan.getTable().getQualifiedName());
    LakeTable found =
        tables
            .scannedBy(scan)
            .filter(table -> table.table() instanceof BaseTable)
            .orElseThrow(() -> new Unsupported("table " + name, ""));
    // Flink's catalog may have cached another schema than the table has now.
    if (tables.hasReadOptions(found)
        || !FlinkTypeFactory.toLogicalRowType(scan.getRowType())
            .copy(false)
            .equals(StoredTypes.shownToFlink(found.table().schema()).copy(false))) {
      throw new Unsupported("the way that table " + name + " is to be read", "");
    }
    // A rewrite has judged the view at this same snapshot, since each table is loaded once.
    Snapshot snapshot = tables.snapshotOf(found);
    ViewDefinition.BaseTable table = found.binding();
    steps.computeIfAbsent(
        table,
        unused ->
            tables
                .topUpOf(found)
                .map(change -> TableStep.pending(found.toString(), found.table(), snapshot, change))
                .orElseGet(() -> new TableStep(found.toString(), found.table(), null, snapshot)));
    return table;
  }
}
