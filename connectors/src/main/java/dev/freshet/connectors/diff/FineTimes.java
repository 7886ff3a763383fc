package dev.freshet.connectors.diff;

import dev.freshet.operators.expression.ViewFailure;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.LocalTime;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Iceberg's {@code TIME} counts microseconds, and Flink's milliseconds. This refuses a file with a
 * time that would lose digits, and so could be taken for another.
 */
final class FineTimes {
  private FineTimes() {}

  /** Equality deletes compare columns that the query may not read. */
  static void refuseInDeleteKeys(Table table, FileChange change) {
    Set<Integer> compared =
        Stream.of(change.taskBefore(), change.taskAfter())
            .filter(Objects::nonNull)
            .flatMap(task -> DeletedRows.byEquality(task).stream())
            .flatMap(file -> file.equalityFieldIds().stream())
            .collect(Collectors.toSet());
    if (!compared.isEmpty()) {
      refuse(table, change, TypeUtil.select(table.schema(), compared));
    }
  }

  static void refuse(Table table, FileChange change, Schema columns) {
    Set<Integer> ids =
        TypeUtil.indexById(columns.asStruct()).values().stream()
            .filter(field -> field.type() instanceof Types.TimeType)
            .map(Types.NestedField::fieldId)
            .collect(Collectors.toSet());
    if (ids.isEmpty()) {
      return;
    }
    Schema times = TypeUtil.select(columns, ids);
    DataFile file = change.task().file();
    var reader =
        FormatModelRegistry.<Record, Object>readBuilder(
                file.format(),
                Record.class,
                EncryptingFileIO.combine(table.io(), table.encryption()).newInputFile(file))
            .project(times)
            .split(change.start(), change.length());
    Optional.ofNullable(table.properties().get(TableProperties.DEFAULT_NAME_MAPPING))
        .map(NameMappingParser::fromJson)
        .ifPresent(reader::withNameMapping);
    try (CloseableIterable<Record> rows = reader.build()) {
      for (Record row : rows) {
        for (int i = 0; i < row.size(); i++) {
          check(row.get(i), times.columns().get(i).name());
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void check(@Nullable Object value, String column) {
    if (value instanceof LocalTime time && time.toNanoOfDay() % 1_000_000 != 0) {
      throw new ViewFailure(
          "column "
              + column
              + " holds the time "
              + time
              + ", which is finer than Flink's milliseconds. Leave the column out, or store it in another type");
    } else if (value instanceof Record struct) {
      IntStream.range(0, struct.size()).forEach(i -> check(struct.get(i), column));
    } else if (value instanceof Collection<?> elements) {
      elements.forEach(element -> check(element, column));
    } else if (value instanceof Map<?, ?> entries) {
      check(entries.keySet(), column);
      check(entries.values(), column);
    }
  }
}
