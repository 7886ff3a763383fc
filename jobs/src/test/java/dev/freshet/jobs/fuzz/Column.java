package dev.freshet.jobs.fuzz;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A column of {@link ForeignTable} for each flat type, with a few values that are easy to misorder.
 * NaN and negative zero are left out, since DuckDB means other things by them.
 */
@SuppressWarnings("ImmutableEnumChecker") // Its type and its values never change.
enum Column {
  N("int", "0|1|2|3|4|5", "%s", "SMALLINT"),
  BIG("long", "-3|0|1|2|7|2000000000", "%s", "INT"),
  FLAG("boolean", "true|false", "%s", "BOOLEAN"),
  NEAR("float", "-Infinity|-1.5|0|0.25|3", "CAST('%s' AS FLOAT)", "FLOAT"),
  FAR("double", "-2.5|0|0.125|4096|Infinity", "CAST('%s' AS DOUBLE)", "FLOAT"),
  PRICE("decimal(9, 2)", "-1.28|-0.01|0.00|1.27|1.28|9999999.99", "%s", "DECIMAL(9, 2)"),
  WIDE(
      "decimal(30, 4)",
      "-99999999999999999999.9999|-0.0001|0.0000|922337203685477.5808",
      "CAST('%s' AS DECIMAL(30, 4))",
      "DECIMAL(24, 4)"),
  WORD("string", "|a|ab|abÿÿ|é|日本|😀", "'%s'", "VARCHAR"),
  DIGEST("binary", "|00|0000|7f|80|ff01", "«X'%1$s'~from_hex('%1$s')»", "BLOB"),
  DUE("date", "1500-03-05|1969-12-31|1970-01-01|2024-02-29", "DATE '%s'", "DATE"),
  CLOCK("time", "00:00:00|08:00:01|23:59:59", "TIME '%s'", "TIME"),
  TS(
      "timestamp",
      "1965-03-04 10:00:00|1969-12-31 23:59:59.999999|1970-01-01 00:00:00|2031-05-01 00:00:00.001",
      "TIMESTAMP '%s'",
      "TIMESTAMP_MS"),
  ZONED(
      "timestamptz",
      "1969-12-31 23:59:59.999999|1970-01-01 00:00:00|2024-03-10 07:00:00",
      "CAST(TIMESTAMP '%s' AS «TIMESTAMP_LTZ(6)~TIMESTAMPTZ»)",
      "TIMESTAMPTZ");

  final Type type;

  /** What DuckDB stores it as, in a file that is added to the table as it is. */
  final String importedType;

  private final List<String> values;
  private final String literal;

  Column(String type, String values, String literal, String importedType) {
    this.type = Types.fromPrimitiveString(type);
    this.values = List.of(values.split("\\|"));
    this.literal = literal;
    this.importedType = importedType;
  }

  static Column any(Random random) {
    return values()[random.nextInt(values().length)];
  }

  /** In both dialects, as {@link Query} spells that. */
  String anyLiteral(Random random) {
    return literal.formatted(values.get(random.nextInt(values.size())));
  }

  /** The type is the one that the column has by now. */
  Object anyValue(Random random, Type current) {
    Function<String, Object> parser =
        switch (current.typeId()) {
          case INTEGER -> Integer::valueOf;
          case LONG -> Long::valueOf;
          case BOOLEAN -> Boolean::valueOf;
          case FLOAT -> Float::valueOf;
          case DOUBLE -> Double::valueOf;
          case DECIMAL -> BigDecimal::new;
          case BINARY -> text -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
          case DATE -> LocalDate::parse;
          case TIME -> LocalTime::parse;
          case TIMESTAMP ->
              this == TS
                  ? text -> LocalDateTime.parse(text.replace(' ', 'T'))
                  : text -> OffsetDateTime.parse(text.replace(' ', 'T') + "Z");
          default -> text -> text;
        };
    return parser.apply(values.get(random.nextInt(values.size())));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
