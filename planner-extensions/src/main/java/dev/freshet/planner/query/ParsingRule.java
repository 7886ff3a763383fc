package dev.freshet.planner.query;

import dev.freshet.planner.function.FunctionModule;
import java.text.ParsePosition;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.jspecify.annotations.Nullable;

/**
 * Keeps Flink from making a value of a text that holds none. It would read {@code 12x} as a
 * decimal, and February 30 as some day nearby. Such a text gets a prefix that Flink cannot read, so
 * that each function fails or gives null, as it does for any other bad text.
 */
final class ParsingRule extends RexShuttle {
  private static final Pattern DECIMAL =
      Pattern.compile("\\s*[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?\\s*");

  private static final String TIMESTAMP = "y-M-d[ H:m[:s]]";
  private static final long LAST_DAY = LocalDate.of(999_999, 12, 31).toEpochDay();

  private final RelOptCluster cluster;

  ParsingRule(RelOptCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public RexNode visitCall(RexCall original) {
    RexCall call = (RexCall) super.visitCall(original);
    List<RexNode> operands = call.getOperands();
    if (FunctionModule.isUsers(call)
        || operands.isEmpty()
        || !SqlTypeUtil.isCharacter(operands.get(0).getType())) {
      return call;
    } else if (Casts.isCast(call)) {
      return switch (call.getType().getSqlTypeName()) {
        case DECIMAL ->
            guarded(call, 1, "DECIMAL", values -> DECIMAL.matcher(values.get(0)).matches());
        case TIME -> guarded(call, 1, "TIME", new Exists("H:m[:s]"));
        case TIMESTAMP, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
            guarded(call, 1, "TIMESTAMP", new Exists(TIMESTAMP));
        default -> call;
      };
    }
    return switch (call.getOperator().getName()) {
      case "CONVERT_TZ" -> guarded(call, 1, "TIMESTAMP", new Exists(TIMESTAMP));
      case "UNIX_TIMESTAMP" -> withFormat(call);
      case "TO_TIMESTAMP", "TO_TIMESTAMP_LTZ" ->
          operands.size() == 1 ? withFormat(call) : inMillis(withFormat(call));
      case "TO_DATE" -> operands.size() == 1 ? call : nullIfUnread(withFormat(call));
      default -> call;
    };
  }

  private RexNode withFormat(RexCall call) {
    return guarded(
        call, Math.min(2, call.getOperands().size()), "TIMESTAMP", new Exists(TIMESTAMP));
  }

  /** With a format, Flink gives a date a million years off for a text that it cannot read. */
  private RexNode nullIfUnread(RexNode date) {
    return OwnFunction.call(
        cluster,
        "READ_DATE",
        values -> Math.abs((int) values[0]) > LAST_DAY ? null : values[0],
        date.getType(),
        List.of(date));
  }

  /** With a format, Flink keeps more digits than the result's type has, until it stores them. */
  private RexNode inMillis(RexNode time) {
    return OwnFunction.call(
        cluster,
        "FLOOR_TO_MILLIS",
        values -> TimestampData.fromEpochMillis(((TimestampData) values[0]).getMillisecond()),
        time.getType(),
        List.of(time));
  }

  private interface Check extends java.io.Serializable {
    boolean passes(List<String> operands);
  }

  /** The check sees that many of the call's operands, of which the first is the text. */
  private RexNode guarded(RexCall call, int count, String kind, Check check) {
    List<RexNode> checked = call.getOperands().subList(0, count);
    List<String> constants =
        checked.stream()
            .flatMap(
                operand ->
                    Stream.ofNullable(
                        operand instanceof RexLiteral literal
                            ? literal.getValueAs(String.class)
                            : null))
            .toList();
    if (constants.size() == count && check.passes(constants)) {
      return call;
    }
    List<RexNode> operands = new ArrayList<>(call.getOperands());
    operands.set(
        0,
        OwnFunction.call(
            cluster,
            "IF_" + kind,
            values ->
                check.passes(Stream.of(values).map(Object::toString).toList())
                    ? values[0]
                    : StringData.fromString("invalid: " + values[0]),
            cluster
                .getTypeFactory()
                .createTypeWithNullability(
                    cluster.getTypeFactory().createSqlType(SqlTypeName.VARCHAR, Integer.MAX_VALUE),
                    checked.stream().anyMatch(operand -> operand.getType().isNullable())),
            checked));
    return call.clone(call.getType(), operands);
  }

  /**
   * Whether a text's fields are in range, by the usual format and by the one that follows it, if
   * any. What fits neither is left to Flink.
   */
  private record Exists(String usual) implements Check {
    private static final int CACHED = 100;
    private static final Map<String, DateTimeFormatter> FORMATS = new ConcurrentHashMap<>();

    @Override
    public boolean passes(List<String> operands) {
      TemporalAccessor given = operands.size() > 1 ? read(operands.get(0), operands.get(1)) : null;
      TemporalAccessor fields = given != null ? given : read(operands.get(0), usual);
      return fields == null || isInRange(fields);
    }

    private static @Nullable TemporalAccessor read(String text, String format) {
      if (FORMATS.size() > CACHED) {
        FORMATS.clear();
      }
      try {
        return FORMATS
            .computeIfAbsent(
                format,
                pattern ->
                    new DateTimeFormatterBuilder()
                        .parseLenient()
                        .appendPattern(pattern)
                        .toFormatter(Locale.getDefault()))
            .parseUnresolved(text.strip(), new ParsePosition(0));
      } catch (IllegalArgumentException onlyFlinksFormatterKnowsIt) {
        return null;
      }
    }

    private static boolean isInRange(TemporalAccessor fields) {
      long month = field(fields, ChronoField.MONTH_OF_YEAR, 1);
      long day = field(fields, ChronoField.DAY_OF_MONTH, 1);
      long year = field(fields, ChronoField.YEAR_OF_ERA, field(fields, ChronoField.YEAR, 0));
      long hour = field(fields, ChronoField.HOUR_OF_DAY, 0);
      long minute = field(fields, ChronoField.MINUTE_OF_HOUR, 0);
      long second = field(fields, ChronoField.SECOND_OF_MINUTE, 0);
      boolean endsADay =
          fields.isSupported(ChronoField.DAY_OF_MONTH) && hour == 24 && minute + second == 0;
      return ChronoField.MONTH_OF_YEAR.range().isValidValue(month)
          && day >= 1
          && day <= YearMonth.of(Math.floorMod(year, 400), (int) month).lengthOfMonth()
          && (ChronoField.HOUR_OF_DAY.range().isValidValue(hour) || endsADay)
          && ChronoField.MINUTE_OF_HOUR.range().isValidValue(minute)
          && ChronoField.SECOND_OF_MINUTE.range().isValidValue(second);
    }

    private static long field(TemporalAccessor fields, ChronoField field, long otherwise) {
      return fields.isSupported(field) ? fields.getLong(field) : otherwise;
    }
  }
}
