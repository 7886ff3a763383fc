package dev.freshet.jobs.refresh;

import dev.freshet.connectors.format.Json;
import dev.freshet.connectors.format.ViewProperties;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * What an {@code AUTO} view's last refreshes took, by which the next is foretold.
 *
 * @param runs the newest first: one whole computation, and a few incremental steps
 */
record PastRuns(List<Run> runs) {
  private static final int STEPS_KEPT = 4;

  /** Steps whose shares differ by more than this factor say little of each other. */
  private static final double ALIKE = 4;

  /**
   * One refresh. It is written by its own commit, and so lacks its end until the next reads it.
   *
   * @param share its {@link Effort#share}, if it was incremental
   */
  record Run(boolean whole, double share, long tableRows, long startMs, long endMs) {
    long millis() {
      return Math.max(1, endMs - startMs);
    }
  }

  static PastRuns of(ViewProperties view) {
    long committed = view.number(ViewProperties.COMMITTED_AT, 0);
    return new PastRuns(
        view.text(ViewProperties.PAST_RUNS).stream()
            .flatMap(json -> Json.read(json, PastRuns.class).runs.stream())
            .map(
                run ->
                    run.endMs > 0
                        ? run
                        : new Run(run.whole, run.share, run.tableRows, run.startMs, committed))
            .toList());
  }

  /** A whole computation pushes out the oldest step, so that stepping is tried again in time. */
  PastRuns with(Run newest) {
    List<Run> steps = steps().toList();
    return new PastRuns(
        Stream.concat(
                Stream.of(newest),
                newest.whole
                    ? steps.stream().limit(Math.max(0, steps.size() - 1))
                    : Stream.concat(steps.stream().limit(STEPS_KEPT - 1), wholes()))
            .toList());
  }

  private Stream<Run> steps() {
    return runs.stream().filter(run -> !run.whole);
  }

  private Stream<Run> wholes() {
    return runs.stream().filter(Run::whole);
  }

  OptionalLong wholeMillis(long tableRows) {
    return wholes()
        .mapToLong(
            run -> Math.round((double) run.millis() * tableRows / Math.max(1, run.tableRows)))
        .findFirst();
  }

  /** By the quickest of the past steps that are alike, since a slow one may have had a busy JVM. */
  long stepMillis(double share, long wholeMillis) {
    return Math.round(
        steps()
            .filter(run -> share < ALIKE * run.share && run.share < ALIKE * share)
            .mapToDouble(
                run ->
                    share < run.share
                        ? run.millis() * share / run.share
                        : run.millis() + (share - run.share) * wholeMillis)
            .min()
            .orElse(share * wholeMillis));
  }
}
