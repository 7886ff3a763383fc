package dev.freshet.jobs.index;

import static java.util.stream.Collectors.joining;

import dev.freshet.connectors.format.RefreshMode;
import dev.freshet.connectors.format.SlowLookup;
import dev.freshet.jobs.session.Index;
import dev.freshet.jobs.session.KnownViews;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.statement.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.utils.EncodingUtils;
import org.apache.iceberg.types.Types;

/** A row of {@code SHOW INDEX ADVICE}: an index that would have spared refreshes a scan. */
@Internal
public record IndexAdvice(String statement, String views, String reason) {
  private record Need(View view, LakeTable table, SlowLookup lookup) {
    List<Types.NestedField> columns() {
      return table.table().schema().columns().stream()
          .filter(column -> lookup.columnIds().contains(column.fieldId()))
          .toList();
    }

    boolean isOpen() {
      return columns().size() == lookup.columnIds().size()
          && Index.of(table).stream()
              .map(Index::definition)
              .noneMatch(
                  index -> index.keyIds().get(0) == lookup.keyId() && index.covers(columns()));
    }
  }

  /** The one that would spare most comes first. */
  public static List<IndexAdvice> of(Session session, Statement.ShowIndexAdvice statement) {
    List<View> views =
        statement.view() == null
            ? KnownViews.current(session)
            : List.of(session.view(statement.view()));
    Map<List<Object>, List<Need>> byKey = new LinkedHashMap<>();
    views.stream()
        .flatMap(view -> needsOf(session, view))
        .filter(Need::isOpen)
        .sorted(Comparator.comparingLong(need -> -need.lookup().rowsRead()))
        .forEach(
            need ->
                byKey
                    .computeIfAbsent(
                        List.of(need.lookup().tableUuid(), need.lookup().keyId()),
                        unused -> new ArrayList<>())
                    .add(need));
    Set<String> proposed = new HashSet<>();
    return byKey.values().stream().map(needs -> advice(needs, proposed)).toList();
  }

  private static Stream<Need> needsOf(Session session, View view) {
    if (!Configuration.fromMap(view.definition().settings()).get(Setting.INDEX_SELECTION)
        || view.properties().refreshMode().filter(RefreshMode::mayBeIncremental).isEmpty()) {
      return Stream.empty();
    }
    try {
      List<SlowLookup> lookups = view.properties().slowLookups();
      return (lookups.isEmpty() ? List.<LakeTable>of() : view.baseTables(session))
          .stream()
              .flatMap(
                  table ->
                      lookups.stream()
                          .filter(lookup -> lookup.tableUuid().equals(table.uuid()))
                          .map(lookup -> new Need(view, table, lookup)));
    } catch (ViewFailure itsTableIsGone) {
      return Stream.empty();
    }
  }

  private static IndexAdvice advice(List<Need> needs, Set<String> proposed) {
    LakeTable table = needs.get(0).table();
    SlowLookup worst = needs.get(0).lookup();
    String key = table.table().schema().findColumnName(worst.keyId());
    String included =
        Stream.concat(
                Stream.of(key),
                needs.stream()
                    .flatMap(need -> need.columns().stream())
                    .map(Types.NestedField::name))
            .distinct()
            .map(EncodingUtils::escapeIdentifier)
            .collect(joining(", "));
    return new IndexAdvice(
        "CREATE INDEX %s ON %s (%s) INCLUDE (%s)"
            .formatted(
                EncodingUtils.escapeIdentifier(freeName(table, key, proposed)),
                table.name().asSerializableString(),
                EncodingUtils.escapeIdentifier(key),
                included),
        needs.stream().map(need -> need.view().toString()).distinct().collect(joining(", ")),
        String.format(
            Locale.ROOT,
            "a refresh read %,d rows of %s to find about %,d, for %,d values of %s",
            worst.rowsRead(),
            table,
            worst.rowsFound(),
            worst.keys(),
            key));
  }

  private static String freeName(LakeTable table, String key, Set<String> proposed) {
    ObjectIdentifier beside = table.name();
    for (int number = 1; ; number++) {
      String name = beside.getObjectName() + "_by_" + key + (number == 1 ? "" : "_" + number);
      ObjectIdentifier index =
          ObjectIdentifier.of(beside.getCatalogName(), beside.getDatabaseName(), name);
      if (Index.named(table.catalog(), index).isEmpty() && proposed.add(index.asSummaryString())) {
        return name;
      }
    }
  }
}
