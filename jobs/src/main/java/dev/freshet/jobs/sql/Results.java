package dev.freshet.jobs.sql;

import dev.freshet.jobs.session.Heading;
import java.lang.reflect.RecordComponent;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ResultKind;
import org.apache.flink.table.api.internal.StaticResultProvider;
import org.apache.flink.table.api.internal.TableResultImpl;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.api.internal.TableResultUtils;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.planner.codegen.CodeGeneratorContext;
import org.apache.flink.table.planner.functions.casting.RowDataToStringConverterImpl;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.utils.print.PrintStyle;
import org.apache.flink.table.utils.print.RowDataToStringConverter;
import org.apache.flink.types.Row;

/** Makes a statement's result. It leans on Flink's {@link StaticResultProvider}. */
final class Results {
  private static final Map<Class<?>, DataType> TYPES =
      Map.of(
          String.class,
          DataTypes.STRING(),
          Long.class,
          DataTypes.BIGINT(),
          long.class,
          DataTypes.BIGINT(),
          boolean.class,
          DataTypes.BOOLEAN(),
          Instant.class,
          DataTypes.TIMESTAMP_LTZ(3));

  private Results() {}

  /** The usual result of a statement that has succeeded, unless there is something to say. */
  static TableResultInternal notices(List<String> notices) {
    return notices.isEmpty()
        ? TableResultImpl.TABLE_RESULT_OK
        : TableResultUtils.buildStringArrayResult("notice", notices.toArray(String[]::new));
  }

  static TableResultInternal text(String text) {
    return TableResultImpl.builder()
        .resultKind(ResultKind.SUCCESS_WITH_CONTENT)
        .schema(ResolvedSchema.of(Column.physical("result", DataTypes.STRING())))
        .data(List.of(Row.of(text)))
        .build();
  }

  /**
   * One row for each record. A column has its component's name in snake case, or that of a {@link
   * Heading}.
   */
  static <T extends java.lang.Record> TableResultInternal of(Class<T> type, List<T> records) {
    List<RecordComponent> components = List.of(type.getRecordComponents());
    ResolvedSchema schema =
        ResolvedSchema.of(
            components.stream()
                .<Column>map(
                    component ->
                        Column.physical(heading(component), TYPES.get(component.getType())))
                .toList());
    List<Row> rows =
        records.stream()
            .map(
                record ->
                    Row.of(
                        components.stream().map(component -> value(component, record)).toArray()))
            .toList();
    DataStructureConverter<Object, Object> converter =
        DataStructureConverters.getConverter(schema.toPhysicalRowDataType());
    ClassLoader loader = Results.class.getClassLoader();
    converter.open(loader);
    RowDataToStringConverter printer =
        new RowDataToStringConverterImpl(
            schema.toPhysicalRowDataType(),
            ZoneId.systemDefault(),
            loader,
            false,
            new CodeGeneratorContext(new Configuration(), loader));
    return TableResultImpl.builder()
        .resultKind(ResultKind.SUCCESS_WITH_CONTENT)
        .schema(schema)
        .resultProvider(
            new StaticResultProvider(rows, row -> (RowData) converter.toInternal(row)) {
              @Override
              public RowDataToStringConverter getRowDataStringConverter() {
                return printer;
              }
            })
        .setPrintStyle(
            PrintStyle.tableauWithDataInferredColumnWidths(
                schema, printer, Integer.MAX_VALUE, true, false))
        .build();
  }

  private static String heading(RecordComponent component) {
    Heading heading = component.getAnnotation(Heading.class);
    return heading != null
        ? heading.value()
        : component.getName().replaceAll("([A-Z])", "_$1").toLowerCase(Locale.ROOT);
  }

  private static Object value(RecordComponent component, Object record) {
    try {
      return component.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }
}
