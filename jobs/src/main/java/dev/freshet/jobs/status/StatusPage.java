package dev.freshet.jobs.status;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.freshet.jobs.cluster.Progress;
import dev.freshet.jobs.view.ViewStatus;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.jspecify.annotations.Nullable;

/**
 * The status page, as HTML without scripts. Every name and statement passes through {@link #text}.
 */
final class StatusPage {
  private static final int BOX_WIDTH = 230;
  private static final int COLUMN = 290;
  private static final int ROW = 46;
  private static final int LONGEST_LABEL = 30;
  private static final String HEAD =
      """
      <!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="5"><title>Freshet</title>
      <style>
      body { font: 14px system-ui, sans-serif; margin: 24px auto; max-width: 1100px; padding: 0 16px; color: #1c2733 }
      section { border: 1px solid #d5dde5; border-radius: 8px; padding: 10px 16px; margin: 12px 0 }
      h2 { font-size: 16px; margin: 4px 0 } p { margin: 6px 0 } progress { width: 300px }
      pre { white-space: pre-wrap; background: #f3f6f9; padding: 8px; margin: 6px 0 } .graph { overflow-x: auto }
      th, td { text-align: left; padding: 2px 20px 2px 0 } th, .kind { color: #5b6b7b; font-weight: normal }
      .state { padding: 2px 8px; border-radius: 9px; font-size: 12px } .error { color: #b3261e }
      .state, rect { background: #fdf0c9; fill: #fdf0c9 } rect, line { stroke: #8797a7 } text { font: 12px monospace }
      .RUNNING, .FRESH { background: #d3f2dc; fill: #d3f2dc } .FAILED { background: #fad4d1; fill: #fad4d1 } .TABLE { fill: #f3f6f9 }
      </style><h1>Freshet</h1>
      """;

  private StatusPage() {}

  static String of(List<ViewReport> views) {
    return HEAD
        + (views.isEmpty()
            ? "<p>There are no views yet. Make one with CREATE MATERIALIZED VIEW.</p>"
            : graph(views) + views.stream().map(StatusPage::section).collect(joining()));
  }

  private static String text(@Nullable Object value) {
    return value == null
        ? ""
        : StringEscapeUtils.escapeHtml4(
            value instanceof Instant time
                ? time.truncatedTo(ChronoUnit.SECONDS).toString()
                : value.toString());
  }

  private static String section(ViewReport view) {
    ViewStatus status = view.status();
    StringBuilder html =
        new StringBuilder(
            "<section><h2>"
                + text(view.name())
                + " <span class=\"state "
                + status.state()
                + "\">"
                + status.state()
                + "</span></h2><p class=\"kind\">");
    html.append(view.isIndex() ? "index" : status.kind().toLowerCase(Locale.ROOT))
        .append(status.lag() == null ? "" : " &middot; lag " + status.lag() + " s")
        .append(
            status.lastCommit() == null ? "" : " &middot; last commit " + text(status.lastCommit()))
        .append("</p>");
    Progress progress = view.progress();
    if (progress != null) {
      html.append(
          String.format(
              Locale.ROOT,
              "<p><progress value=\"%.3f\"></progress> %d%%, %s, %,d rows read</p>",
              progress.fraction(),
              (int) (100 * progress.fraction()),
              text(progress.stage()),
              progress.rowsRead()));
    }
    if (status.lastError() != null) {
      html.append("<p class=\"error\">").append(text(status.lastError())).append("</p>");
    }
    html.append("<pre>").append(text(view.statement())).append("</pre>");
    if (!view.history().isEmpty()) {
      html.append("<table><tr><th>refresh<th>mode<th>added<th>removed<th>ms<th>reason");
      view.history()
          .forEach(
              run ->
                  html.append(
                      Stream.<@Nullable Object>of(
                              run.startTime(),
                              run.mode(),
                              run.rowsAdded(),
                              run.rowsRemoved(),
                              run.durationMs(),
                              run.reason())
                          .map(StatusPage::text)
                          .collect(joining("<td>", "<tr><td>", ""))));
      html.append("</table>");
    }
    return html.append("</section>").toString();
  }

  /** Each view stands one column to the right of the furthest thing that it reads. */
  private static String graph(List<ViewReport> views) {
    Map<String, ViewReport> byName = new TreeMap<>();
    views.forEach(view -> byName.put(view.name(), view));
    Map<Integer, Integer> heights = new HashMap<>();
    Map<String, int[]> corners = new TreeMap<>();
    views.stream()
        .flatMap(view -> Stream.concat(view.reads().stream(), Stream.of(view.name())))
        .distinct()
        .forEachOrdered(
            name -> {
              int depth = depth(name, byName, views.size());
              corners.put(
                  name,
                  new int[] {
                    1 + depth * COLUMN, 1 + (heights.merge(depth, 1, Integer::sum) - 1) * ROW
                  });
            });
    StringBuilder svg =
        new StringBuilder(
            String.format(
                Locale.ROOT,
                "<div class=\"graph\"><svg role=\"img\" aria-label=\"What reads what\" width=\"%d\" height=\"%d\">",
                (Collections.max(heights.keySet()) + 1) * COLUMN,
                Collections.max(heights.values()) * ROW));
    for (ViewReport view : views) {
      int[] to = requireNonNull(corners.get(view.name()));
      view.reads().stream()
          .map(read -> requireNonNull(corners.get(read)))
          .forEach(
              from ->
                  svg.append(
                      String.format(
                          Locale.ROOT,
                          "<line x1=\"%d\" y1=\"%d\" x2=\"%d\" y2=\"%d\"/>",
                          from[0] + BOX_WIDTH,
                          from[1] + 16,
                          to[0],
                          to[1] + 16)));
    }
    corners.forEach(
        (name, at) ->
            svg.append(
                String.format(
                    Locale.ROOT,
                    "<g><title>%s</title><rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"32\" rx=\"6\"/><text x=\"%d\" y=\"%d\">%s</text></g>",
                    text(name),
                    Optional.ofNullable(byName.get(name))
                        .map(view -> view.status().state())
                        .orElse("TABLE"),
                    at[0],
                    at[1],
                    BOX_WIDTH,
                    at[0] + 8,
                    at[1] + 20,
                    text(
                        org.apache.commons.lang3.StringUtils.abbreviateMiddle(
                            name, "...", LONGEST_LABEL)))));
    return svg.append("</svg></div>").toString();
  }

  /** The bound is for names that were dropped and reused, which can seem to form a circle. */
  private static int depth(String name, Map<String, ViewReport> views, int bound) {
    ViewReport view = views.get(name);
    return view == null || bound == 0
        ? 0
        : 1
            + view.reads().stream()
                .mapToInt(read -> depth(read, views, bound - 1))
                .max()
                .orElse(-1);
  }
}
