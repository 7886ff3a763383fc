package dev.freshet.planner.refresh;

import dev.freshet.connectors.batch.TableStep;
import dev.freshet.connectors.diff.FileChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Correlate;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.Union;
import org.apache.calcite.rel.core.Values;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.iceberg.expressions.Expressions;

/**
 * The change of a layer's stateless operators. That of a filter, a projection or a union is the
 * operator applied to its input's change. A node whose leaves have not changed has no plan at all.
 */
final class DeltaRules {
  private DeltaRules() {}

  static Optional<Delta> of(RelNode node, Reads reads) {
    if (node instanceof Leaf leaf) {
      return leaf(leaf, reads);
    } else if (node instanceof Filter filter) {
      return of(filter.getInput(), reads)
          .map(
              input ->
                  new Delta(
                      LogicalFilter.create(input.rows(), filter.getCondition()),
                      input.insertsOnly(),
                      input.origins()))
          .map(delta -> retyped(delta, node));
    } else if (node instanceof Project project) {
      return of(project.getInput(), reads)
          .map(input -> project(input, project.getProjects(), node));
    } else if (node instanceof Expand expand) {
      return of(expand.getInput(), reads)
          .flatMap(
              input ->
                  Delta.sum(
                      expand.projects().stream()
                          .map(columns -> project(input, columns, node))
                          .toList()))
          .map(delta -> retyped(delta, node));
    } else if (node instanceof Union) {
      return Delta.sum(
              node.getInputs().stream().flatMap(input -> of(input, reads).stream()).toList())
          .map(delta -> retyped(delta, node));
    } else if (node instanceof Join join) {
      return new JoinDeltaRule(join, reads).apply().map(delta -> retyped(delta, node));
    } else if (node instanceof Correlate unnest) {
      return of(unnest.getLeft(), reads).map(input -> retyped(unnested(unnest, input), node));
    } else if (node instanceof Values) {
      return Optional.empty();
    }
    throw new IllegalStateException("No delta rule for " + node.getRelTypeName());
  }

  private static Optional<Delta> leaf(Leaf leaf, Reads reads) {
    TableStep step = reads.step(leaf);
    if (!step.changes(leaf.selection())) {
      return Optional.empty();
    }
    Map<Integer, Set<Reads.Origin>> origins = new HashMap<>();
    for (int i = 0; i < leaf.columns().size(); i++) {
      origins.put(i, Set.of(new Reads.Origin(leaf, leaf.columns().get(i))));
    }
    Delta delta =
        new Delta(
            reads.scan(leaf, TableStep.Side.CHANGES, Expressions.alwaysTrue()),
            step.onlyAdds(leaf.selection()),
            origins);
    // Copy-on-write removes and adds mostly equal rows. Around a compaction, a row may come and
    // then go.
    List<FileChange> files = reads.files(leaf, TableStep.Side.CHANGES);
    boolean cancels =
        (!leaf.isCompanion() && files.stream().anyMatch(file -> file.before() == null))
            || (step.passesACompaction() && files.stream().anyMatch(file -> file.after() != null));
    return Optional.of(cancels ? retyped(delta.netted(), leaf) : delta);
  }

  private static Delta unnested(Correlate unnest, Delta input) {
    RelNode rows = unnest.copy(unnest.getTraitSet(), List.of(input.rows(), unnest.getRight()));
    List<RexNode> columns = Weights.columns(rows);
    columns.add(columns.remove(unnest.getLeft().getRowType().getFieldCount()));
    return new Delta(Weights.project(rows, columns), input.insertsOnly(), input.origins());
  }

  private static Delta project(Delta input, List<RexNode> projects, RelNode node) {
    Map<Integer, Set<Reads.Origin>> origins = new HashMap<>();
    for (int i = 0; i < projects.size(); i++) {
      int column = i;
      ColumnFlow.columnOf(projects.get(i))
          .map(input.origins()::get)
          .ifPresent(sources -> origins.put(column, sources));
    }
    List<RexNode> columns = new ArrayList<>(projects);
    columns.add(Weights.weightOf(input.rows()));
    return new Delta(
        Weights.project(input.rows(), columns, node.getRowType()), input.insertsOnly(), origins);
  }

  /** The expressions above a node refer to its columns by their exact types. */
  private static Delta retyped(Delta delta, RelNode node) {
    return new Delta(
        Weights.project(delta.rows(), Weights.columns(delta.rows()), node.getRowType()),
        delta.insertsOnly(),
        delta.origins());
  }
}
