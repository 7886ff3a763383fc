package dev.freshet.planner.continuous;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.diff.Selection;
import dev.freshet.connectors.format.IndexDefinition;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.ScanUse;
import dev.freshet.planner.query.TableNeeds;
import dev.freshet.planner.query.Unsupported;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.plan.RelDigest;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Match;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.core.TableFunctionScan;
import org.apache.calcite.rel.core.Uncollect;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.core.Window;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.types.Types;

/**
 * The plan of a continuous view.
 *
 * @param reads what it reads of each base table and each index. Each is read once, however often it
 *     is named.
 */
@Internal
public record ContinuousPlan(PlanNode root, Map<TableNeeds.AccessPath, Selection> reads) {
  /**
   * Plans a query that is in {@link NormalForm}. The indexes that it may choose from come cheapest
   * first.
   */
  public static ContinuousPlan of(
      RelNode query,
      List<ViewDefinition.BaseTable> tables,
      List<IndexDefinition> indexes,
      QueryPlanner planner,
      boolean providers) {
    RelNode tree = new IndexRule(tables, indexes).apply(query);
    Map<TableNeeds.AccessPath, Selection> needs = TableNeeds.of(tree, tables);
    return new ContinuousPlan(
        new Conversion(tables, needs, planner, new Locality(providers)).convert(tree), needs);
  }

  public boolean reads(IndexDefinition index) {
    return reads.keySet().stream()
        .anyMatch(path -> path.index() != null && path.index().definition().equals(index));
  }

  /** Lists the operators that it understands, and turns down all others. */
  private static final class Conversion {
    private final List<ViewDefinition.BaseTable> tables;
    private final Map<TableNeeds.AccessPath, Selection> needs;
    private final QueryPlanner planner;
    private final Locality locality;
    private final RexBuilder rex;
    private final FlinkTypeFactory types;
    private final Map<RelDigest, PlanNode> converted = new HashMap<>();

    Conversion(
        List<ViewDefinition.BaseTable> tables,
        Map<TableNeeds.AccessPath, Selection> needs,
        QueryPlanner planner,
        Locality locality) {
      this.tables = tables;
      this.needs = needs;
      this.planner = planner;
      this.locality = locality;
      this.rex = planner.rex();
      this.types = (FlinkTypeFactory) rex.getTypeFactory();
    }

    PlanNode convert(RelNode node) {
      PlanNode known = converted.get(node.getRelDigest());
      if (known == null) {
        known =
            ScanUse.of(node, tables)
                .map(use -> scan(use, node.getRowType()))
                .orElseGet(() -> operator(node));
        converted.put(node.getRelDigest(), known);
      }
      return known;
    }

    private PlanNode operator(RelNode node) {
      if (node instanceof Project project) {
        ImmutableBitSet read = RelOptUtil.InputFinder.bits(project.getProjects(), null);
        PlanNode input =
            project.getInput() instanceof Filter filter
                ? filter(filter, read)
                : convert(project.getInput());
        return PlanNode.Compute.of(input, null, project.getProjects(), node.getRowType());
      } else if (node instanceof Filter filter) {
        return filter(filter, ImmutableBitSet.range(node.getRowType().getFieldCount()));
      } else if (node instanceof Aggregate aggregate) {
        return AggregateRule.apply(aggregate, convert(aggregate.getInput()), locality);
      } else if (node instanceof Join join) {
        return JoinRule.apply(
            join, convert(join.getLeft()), convert(join.getRight()), locality, planner);
      } else if (node instanceof Correlate correlate) {
        return UnnestRule.apply(correlate, () -> convert(correlate.getLeft()))
            .orElseThrow(() -> unknown(node));
      } else if (node instanceof Sort sort) {
        return TopNRule.limit(sort, convert(sort.getInput()), locality);
      } else if (node instanceof Window window) {
        return WindowRule.apply(window, convert(window.getInput()), locality);
      } else if (node instanceof Union union && union.all) {
        return new PlanNode.UnionAll(
            union.getInputs().stream()
                .map(input -> cast(convert(input), node.getRowType()))
                .toList(),
            node.getRowType());
      } else if (node instanceof Expand expand) {
        return eachOf(expand.projects(), convert(expand.getInput()), node.getRowType());
      } else if (node instanceof Values values) {
        return eachOf(
            values.getTuples(), new PlanNode.Unit(types.builder().build()), node.getRowType());
      }
      throw unknown(node);
    }

    private PlanNode filter(Filter filter, ImmutableBitSet read) {
      Optional<PlanNode> topN =
          filter.getInput() instanceof Window window
              ? TopNRule.ranked(
                  filter,
                  window,
                  read.get(filter.getRowType().getFieldCount() - 1),
                  () -> convert(window.getInput()),
                  locality)
              : Optional.empty();
      return topN.orElseGet(
          () ->
              PlanNode.Compute.of(
                  convert(filter.getInput()),
                  filter.getCondition(),
                  rex.identityProjects(filter.getRowType()),
                  filter.getRowType()));
    }

    private PlanNode scan(ScanUse use, RelDataType rowType) {
      Selection read = requireNonNull(needs.get(use.accessPath()));
      RelDataType readType = types.buildRelNodeRowType(FlinkSchemaUtil.convert(read.columns()));
      String label =
          "Scan(table="
              + tables.get(use.table()).identifier().asSummaryString()
              + (use.index() == null ? "" : ", index=" + use.index().definition().name())
              + ", columns="
              + readType.getFieldNames()
              + (read.filter().op() == Expression.Operation.TRUE
                  ? ""
                  : ", prune=[" + read.filter() + "]")
              + ")";
      List<RexInputRef> columns =
          use.columns().stream()
              .map(column -> RexInputRef.of(read.columns().columns().indexOf(column), readType))
              .toList();
      List<Integer> ids =
          read.columns().columns().stream().map(Types.NestedField::fieldId).toList();
      List<Integer> order =
          use.index() == null
              ? List.of()
              : use.index().definition().keyIds().stream()
                  .takeWhile(ids::contains)
                  .map(ids::indexOf)
                  .toList();
      return PlanNode.Compute.of(
          new PlanNode.Scan(
              List.copyOf(needs.keySet()).indexOf(use.accessPath()), label, order, readType),
          null,
          columns,
          rowType);
    }

    private PlanNode eachOf(
        List<? extends List<? extends RexNode>> rows, PlanNode input, RelDataType rowType) {
      return new PlanNode.UnionAll(
          rows.stream()
              .map(row -> PlanNode.Compute.of(input, null, cast(row, rowType), rowType))
              .toList(),
          rowType);
    }

    private PlanNode cast(PlanNode input, RelDataType rowType) {
      return PlanNode.Compute.of(
          input, null, cast(rex.identityProjects(input.rowType()), rowType), rowType);
    }

    private List<RexNode> cast(List<? extends RexNode> row, RelDataType rowType) {
      return IntStream.range(0, row.size())
          .mapToObj(
              i -> {
                RelDataType wanted = rowType.getFieldList().get(i).getType();
                return SqlTypeUtil.equalSansNullability(types, wanted, row.get(i).getType())
                    ? row.get(i)
                    : rex.makeAbstractCast(wanted, row.get(i));
              })
          .toList();
    }

    private static Unsupported unknown(RelNode node) {
      if (node instanceof TableFunctionScan scan && !scan.getInputs().isEmpty()) {
        return new Unsupported(
            "This window function",
            "Use a TIMESTAMP column. HOP may give a row 100 windows, and the size of CUMULATE must be a whole number of steps, at most 10,000.");
      } else if (node instanceof Correlate
          || node instanceof TableFunctionScan
          || node instanceof Uncollect) {
        return new Unsupported(
            "This table function", "Store its rows in a base table, or UNNEST a column.");
      } else if (node instanceof Match) {
        return new Unsupported("MATCH_RECOGNIZE", "Use LAG and LEAD.");
      }
      return new Unsupported(
          "Operator " + node.getRelTypeName().replace("Logical", ""),
          "Write the query with joins, GROUP BY and OVER.");
    }
  }
}
