package dev.freshet.jobs.continuous;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.batch.TableSizes;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.jobs.service.ViewService;
import dev.freshet.jobs.session.Index;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.Setting;
import dev.freshet.planner.continuous.ContinuousPlan;
import dev.freshet.planner.query.TableNeeds;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * What a continuous view's plan takes from the warehouse when the view is created: indexes, and the
 * sizes that order its joins. The view records both, so that its plan stays the same.
 */
@Internal
public record FirstPlan(ViewDefinition definition, TableSizes sizes, ContinuousPlan plan) {
  /** Joins stay in the written order where that uses an index, which was likely made for it. */
  public static FirstPlan choose(Session session, ViewDefinition definition) {
    NormalQuery query = NormalQuery.take(definition);
    FirstPlan chosen = choose(session, definition, query);
    ViewService.get().plans().giveBack(query);
    return chosen;
  }

  private static FirstPlan choose(Session session, ViewDefinition definition, NormalQuery query) {
    List<LakeTable> tables =
        definition.tables().stream().map(base -> session.bound(base, base.catalog())).toList();
    ViewDefinition offered =
        definition.withIndexes(
            session.config().get(Setting.INDEX_SELECTION) ? usableIndexes(tables) : List.of());
    FirstPlan written = of(query, offered, TableSizes.NONE);
    if (tables.size() < 2
        || !written.definition().indexes().isEmpty()
        || !session.config().get(Setting.JOIN_REORDER)) {
      return written;
    }
    TableSizes sizes =
        TableSizes.telling(
            tables.stream().map(LakeTable::table).toList(),
            IntStream.range(0, tables.size())
                .mapToObj(
                    i ->
                        requireNonNull(
                            written.plan().reads().get(new TableNeeds.AccessPath(i, null))))
                .toList());
    return sizes.equals(TableSizes.NONE) ? written : of(query, offered, sizes);
  }

  private static FirstPlan of(NormalQuery query, ViewDefinition offered, TableSizes sizes) {
    ContinuousPlan plan = query.plan(offered, sizes);
    return new FirstPlan(
        offered.withIndexes(
            offered.indexes().stream().filter(index -> plan.reads(index.definition())).toList()),
        sizes,
        plan);
  }

  private static List<ViewDefinition.ChosenIndex> usableIndexes(List<LakeTable> tables) {
    return tables.stream()
        .flatMap(table -> Index.of(table).stream().filter(index -> index.isUsable(table.table())))
        .map(Index::chosen)
        .toList();
  }
}
