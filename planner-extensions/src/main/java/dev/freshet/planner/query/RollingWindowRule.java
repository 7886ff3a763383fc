package dev.freshet.planner.query;

import dev.freshet.connectors.diff.RollingWindow;
import dev.freshet.connectors.diff.TimeBound;
import dev.freshet.connectors.format.ViewDefinition;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.type.SqlTypeFamily;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.annotation.Internal;
import org.apache.iceberg.types.Types;

/**
 * Has a scan give the time as a column, where the filter above it compares a column with the time.
 * {@link RollingWindow} then makes the passing of time a change to that scan's rows.
 *
 * <pre>
 * Filter(sold &gt; ?now - 30 days)              Project(shop, sold)
 *   Scan(shop, sold)               becomes      Filter(sold &gt; $time - 30 days)
 *                                                 Scan(shop, sold, $time)
 * </pre>
 */
@Internal
public final class RollingWindowRule {
  private static final Set<SqlKind> COMPARISONS =
      Set.of(
          SqlKind.EQUALS,
          SqlKind.NOT_EQUALS,
          SqlKind.LESS_THAN,
          SqlKind.LESS_THAN_OR_EQUAL,
          SqlKind.GREATER_THAN,
          SqlKind.GREATER_THAN_OR_EQUAL);

  private final List<ViewDefinition.BaseTable> tables;
  private final QueryPlanner planner;
  private final RexBuilder rex;
  private final RelDataType timeType;

  private RollingWindowRule(List<ViewDefinition.BaseTable> tables, QueryPlanner planner) {
    this.tables = tables;
    this.planner = planner;
    this.rex = planner.rex();
    this.timeType =
        rex.getTypeFactory().createSqlType(SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE, 6);
  }

  /** A view's query in {@link NormalForm}. Any other use of the time is {@link Unsupported}. */
  public static RelNode normalForm(
      RelNode query, List<ViewDefinition.BaseTable> tables, QueryPlanner planner) {
    RelNode tree = NormalForm.of(query, planner);
    if (!CurrentTime.isUsedBy(query)) {
      return tree;
    }
    RelNode rolled = Corrections.everywhere(tree, new RollingWindowRule(tables, planner)::apply);
    if (CurrentTime.isUsedBy(rolled)) {
      throw new Unsupported(
          "This use of the current time",
          "Compare a table's column with it in WHERE, as in sold > NOW() - INTERVAL '30' DAY.");
    }
    return rolled;
  }

  private RelNode apply(RelNode node) {
    if (!(node instanceof Filter filter) || !CurrentTime.isUsedBy(filter.getCondition())) {
      return node;
    }
    RelNode input = filter.getInput();
    ScanUse use = ScanUse.of(input, tables).orElse(null);
    List<TimeBound> bounds = new ArrayList<>();
    if (use == null
        || !RelOptUtil.conjunctions(filter.getCondition()).stream()
            .allMatch(test -> collect(test, true, use, bounds))) {
      return node;
    }
    RelDataTypeFactory.Builder type = rex.getTypeFactory().builder();
    type.addAll(input.getRowType().getFieldList()).add(RollingWindow.TIME.name(), timeType);
    RelNode scan =
        new BoundScan(
            input.getCluster(),
            type.build(),
            new ScanUse(
                use.table(),
                Stream.concat(use.columns().stream(), Stream.of(RollingWindow.TIME)).toList(),
                null,
                new RollingWindow(List.of(List.copyOf(bounds)))));
    return Casts.project(
        LogicalFilter.create(scan, withTimeAt(use.columns().size(), filter.getCondition())),
        rex.identityProjects(input.getRowType()),
        filter.getRowType());
  }

  private RexNode withTimeAt(int column, RexNode test) {
    return test.accept(
        CurrentTime.replacing(
            now -> rex.makeAbstractCast(now.getType(), new RexInputRef(column, timeType))));
  }

  /**
   * Returns whether each use of the time in it is in a comparison with one column.
   *
   * @param mustHold whether it is true for each row that passes the filter
   */
  private boolean collect(RexNode node, boolean mustHold, ScanUse use, List<TimeBound> bounds) {
    if (!CurrentTime.isUsedBy(node)) {
      return true;
    }
    if (!(node instanceof RexCall call)) {
      return false;
    }
    if (!call.isA(COMPARISONS)) {
      return call.getOperands().stream().allMatch(each -> collect(each, false, use, bounds));
    }
    boolean timeIsLeft = CurrentTime.isUsedBy(call.getOperands().get(0));
    RexNode time = call.getOperands().get(timeIsLeft ? 0 : 1);
    RexNode value = call.getOperands().get(timeIsLeft ? 1 : 0);
    Optional<RexInputRef> column = risingWith(value);
    if (RexUtil.containsInputRef(time) || column.isEmpty()) {
      return call.getOperands().stream().allMatch(each -> collect(each, false, use, bounds));
    }
    Types.NestedField field = use.columns().get(column.get().getIndex());
    if (!TimeBound.takes(field.type())) {
      return false;
    }
    SqlKind kind = timeIsLeft ? call.getKind().reverse() : call.getKind();
    boolean isEquality = kind == SqlKind.EQUALS || kind == SqlKind.NOT_EQUALS;
    boolean tells = mustHold && kind != SqlKind.NOT_EQUALS;
    if (isEquality || kind == SqlKind.GREATER_THAN_OR_EQUAL || kind == SqlKind.LESS_THAN) {
      TimeBound.Role role = kind == SqlKind.LESS_THAN ? TimeBound.Role.UPPER : TimeBound.Role.LOWER;
      bounds.add(
          bound(
              field,
              column.get(),
              SqlStdOperatorTable.GREATER_THAN_OR_EQUAL,
              value,
              time,
              tells ? role : TimeBound.Role.NONE));
    }
    if (isEquality || kind == SqlKind.GREATER_THAN || kind == SqlKind.LESS_THAN_OR_EQUAL) {
      TimeBound.Role role =
          kind == SqlKind.GREATER_THAN ? TimeBound.Role.LOWER : TimeBound.Role.UPPER;
      bounds.add(
          bound(
              field,
              column.get(),
              SqlStdOperatorTable.GREATER_THAN,
              value,
              time,
              tells ? role : TimeBound.Role.NONE));
    }
    return true;
  }

  private TimeBound bound(
      Types.NestedField field,
      RexInputRef column,
      SqlOperator comparison,
      RexNode value,
      RexNode time,
      TimeBound.Role role) {
    RexNode first =
        value.accept(
            new RexShuttle() {
              @Override
              public RexNode visitInputRef(RexInputRef ref) {
                return new RexInputRef(0, ref.getType());
              }
            });
    RexNode test = rex.makeCall(comparison, first, withTimeAt(1, time));
    RelDataType row =
        rex.getTypeFactory()
            .createStructType(
                List.of(column.getType(), timeType),
                List.of(field.name(), RollingWindow.TIME.name()));
    ZoneId zone = planner.config().getLocalTimeZone();
    boolean converts =
        !zone.getRules().isFixedOffset()
            && !SqlTypeUtil.isNumeric(column.getType())
            && (isZoned(time) != isZoned(value) || convertsZones(value));
    return new TimeBound(
        field.fieldId() + " " + role + " " + test,
        field,
        ExpressionCompiler.of(planner).condition(row, test),
        role,
        converts ? zone : null);
  }

  private static boolean isZoned(RexNode value) {
    return value.getType().getSqlTypeName() == SqlTypeName.TIMESTAMP_WITH_LOCAL_TIME_ZONE;
  }

  /** Rounding an instant goes by the local clock too. */
  private static boolean convertsZones(RexNode value) {
    return value instanceof RexCall call
        && (isZoned(call) != isZoned(call.getOperands().get(0))
            || (isZoned(call) && call.isA(SqlKind.FLOOR))
            || convertsZones(call.getOperands().get(0)));
  }

  /** The column, if the value is one, or a function of one that never falls as the column rises. */
  private static Optional<RexInputRef> risingWith(RexNode value) {
    if (value instanceof RexInputRef column) {
      return Optional.of(column);
    }
    if (!(value instanceof RexCall call)
        || call.getOperands().isEmpty()
        || !call.getOperands().stream().skip(1).allMatch(RexLiteral.class::isInstance)) {
      return Optional.empty();
    }
    RexNode operand = call.getOperands().get(0);
    boolean ofTimes = isTime(call.getType()) && isTime(operand.getType());
    boolean rises =
        switch (call.getKind()) {
          case CAST ->
              ofTimes
                  || (SqlTypeUtil.isIntType(operand.getType())
                      && call.getType().getSqlTypeName() == SqlTypeName.BIGINT);
          case FLOOR -> ofTimes;
          // A month later, the 28th at night comes after the 29th in the morning.
          case PLUS, MINUS ->
              ofTimes
                  && SqlTypeFamily.INTERVAL_DAY_TIME.contains(call.getOperands().get(1).getType());
          default -> ofTimes && call.getOperator().getName().startsWith("$FLOOR_TO_DIGITS");
        };
    return rises ? risingWith(operand) : Optional.empty();
  }

  private static boolean isTime(RelDataType type) {
    return SqlTypeUtil.isDate(type) || SqlTypeFamily.TIMESTAMP.contains(type);
  }
}
