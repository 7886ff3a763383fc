package dev.freshet.planner.engine;

import static java.util.Objects.requireNonNull;

import dev.freshet.connectors.batch.FileSplits;
import dev.freshet.connectors.batch.TableStep;
import dev.freshet.operators.driver.Fragment;
import dev.freshet.operators.engine.Source;
import dev.freshet.operators.engine.Step;
import dev.freshet.planner.query.QueryPlanner;
import dev.freshet.planner.query.Unsupported;
import dev.freshet.planner.refresh.Scan;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Sort;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.Preconditions;
import org.jspecify.annotations.Nullable;

/**
 * A tree over {@link Scan}s, with its joins ordered by today's statistics, for the local driver or
 * the bounded one. Turning it into steps throws {@link Unsupported} where the engine refuses it.
 */
@Internal
public final class BatchPlan {
  /** A table with fewer rows is sorted as a whole, and so is one file. */
  private static final long ROWS_TO_SORT_IN_PARTS = 1_000_000;

  /** A local run has come to more rows than it may read. */
  public static final class TooManyRows extends RuntimeException {
    TooManyRows() {
      super("the plan reads too many rows for one process", null, false, false);
    }
  }

  private final QueryPlanner planner;
  private final boolean sortsInParts;
  private final List<Scan> scans;
  private final Sizes sizes;
  private final RelNode root;
  private @Nullable Analysis analysis;

  private BatchPlan(RelNode rows, QueryPlanner planner, boolean sortsInParts) {
    this.planner = planner;
    this.sortsInParts = sortsInParts;
    this.scans = Scan.allIn(rows);
    boolean followsAChange = scans.stream().anyMatch(Scan::isChanges);
    this.sizes = new Sizes(followsAChange, scans.size() > 1);
    // The delta rules have placed their joins so that no expression sees a pair that never existed.
    this.root = followsAChange ? rows : JoinOrder.apply(rows, sizes);
  }

  /** A {@link Sort} at the top orders all the rows. */
  public static BatchPlan of(RelNode rows, QueryPlanner planner) {
    return new BatchPlan(rows, planner, false);
  }

  /** A {@link Sort} at the top may order each lane's or task's rows by themselves. */
  public static BatchPlan sortedInParts(RelNode rows, QueryPlanner planner) {
    return new BatchPlan(rows, planner, true);
  }

  public boolean isSorted() {
    return root instanceof Sort;
  }

  /** The rows of its changes, or of its tables if it follows no change. */
  public long startingRows() {
    List<Scan> changes = scans.stream().filter(Scan::isChanges).toList();
    return (changes.isEmpty() ? scans : changes).stream().mapToLong(Scan::rows).sum();
  }

  /** The rows that it reads if nothing is pruned. */
  public long tableRows() {
    return scans.stream().mapToLong(Scan::rows).sum();
  }

  /** The rows of the files that its filters leave. */
  public long rowsInPickedFiles() {
    return scans.stream()
        .flatMap(scan -> scan.sources().stream())
        .mapToLong(source -> TableStep.rows(source.files()))
        .sum();
  }

  /** Running it throws {@link TooManyRows} before a scan that takes it past the given rows. */
  public Step local(long rowsToRead) {
    AtomicLong left = new AtomicLong(rowsToRead);
    LongConsumer budget =
        rows -> {
          if (left.addAndGet(-rows) < 0) {
            throw new TooManyRows();
          }
        };
    return steps(new Exchanges(false), scan -> scan.lateSource(budget));
  }

  /** Whether it reads rows that are in this process's memory, which a job cannot. */
  public boolean isBoundToThisProcess() {
    return scans.stream().anyMatch(Scan::isPending);
  }

  /** Has the steps that it makes from now on measure themselves. */
  public BatchPlan measured() {
    analysis = new Analysis();
    return this;
  }

  /**
   * The plan with the figures of a run, which must be of the last steps that it {@link #measured}.
   */
  public String explain(Map<String, Object> accumulators) {
    return requireNonNull(analysis).print(root, accumulators);
  }

  public List<Fragment> fragments() {
    Preconditions.checkState(!isBoundToThisProcess());
    Exchanges exchanges = new Exchanges(true);
    return exchanges.finish(steps(exchanges, scan -> FileSplits.fixed(scan.sources())));
  }

  public String explain() {
    Step unused = local(0);
    return RelOptUtil.toString(root).replace("Logical", "");
  }

  private Step steps(Exchanges exchanges, Function<Scan, Source> sources) {
    Conversion conversion =
        new Conversion(planner, sizes, exchanges, sharedChanges(), sources, analysis);
    if (root instanceof Sort sort) {
      if (sort.getCollation().getFieldCollations().isEmpty()) {
        return conversion.measured(sort, conversion.firstRows(sort));
      } else if (sortsInParts && sizes.of(sort).rows() >= ROWS_TO_SORT_IN_PARTS) {
        return conversion.measured(sort, conversion.sortedInParts(sort));
      }
    }
    return conversion.of(root);
  }

  /**
   * The changes that the delta rules use several times. A table's scan is not shared, since each of
   * its readers asks for other keys.
   */
  private Set<RelNode> sharedChanges() {
    IdentityHashMap<RelNode, Boolean> isChange = new IdentityHashMap<>();
    Set<RelNode> shared = Collections.newSetFromMap(new IdentityHashMap<>());
    visit(root, isChange, shared);
    return shared;
  }

  private static boolean visit(
      RelNode node, IdentityHashMap<RelNode, Boolean> isChange, Set<RelNode> shared) {
    Boolean known = isChange.get(node);
    if (known == null) {
      known = node instanceof Scan scan && scan.isChanges();
      for (RelNode input : node.getInputs()) {
        known |= visit(input, isChange, shared);
      }
      isChange.put(node, known);
    } else if (known) {
      shared.add(node);
    }
    return known;
  }
}
