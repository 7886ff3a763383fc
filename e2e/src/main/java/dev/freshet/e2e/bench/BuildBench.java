package dev.freshet.e2e.bench;

import dev.freshet.e2e.bench.Builds.Kind;
import dev.freshet.e2e.bench.Builds.Result;
import dev.freshet.e2e.bench.Builds.View;
import dev.freshet.e2e.bench.Dataset.Family;
import dev.freshet.jobs.demo.TpchQueries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** {@code bench build}: every kind of view, the scan and a lookup, beside DuckDB. */
@CommandLine.Command(
    name = "build",
    description = "First builds, FULL refreshes and backfills against DuckDB.",
    showDefaultValues = true)
final class BuildBench implements Callable<Integer> {
  enum Part {
    VIEWS,
    SCAN,
    LOOKUP,
    GROWTH
  }

  private static final double WORST_REFRESH = 6;
  private static final double SCAN_SPEEDUP = 5;
  private static final double GROWTH = 12;
  private static final double LOOKUP_MILLIS = 20;
  private static final double PEAK_GB = 4;
  private static final double WARM_UP_SCALE = 0.1;
  private static final List<String> WARM_UP_VIEWS = List.of("q18", "q9", "join", "q21", "q1");

  @CommandLine.Spec CommandLine.Model.CommandSpec command;

  @CommandLine.Option(names = "--parts", split = ",", description = "What to run.")
  Set<Part> parts = EnumSet.allOf(Part.class);

  @CommandLine.Option(names = "--kinds", split = ",", description = "The kinds of view to build.")
  Set<Kind> kinds = EnumSet.allOf(Kind.class);

  @CommandLine.Option(
      names = "--views",
      split = ",",
      description = "Of q1 to q22, aggregate, join and join_aggregate; or tpch, or star.")
  List<String> names = List.of("tpch", "star");

  @CommandLine.Option(names = "--scale", description = "TPC-H's scale for VIEWS and SCAN.")
  double scale = 3;

  @CommandLine.Option(
      names = "--star-scale",
      description = "The Star Schema's scale; 1 is six million facts.")
  double starScale = 10;

  @CommandLine.Option(
      names = "--small-scale",
      description = "TPC-H's scale for LOOKUP. GROWTH runs q18 at it and at ten times it.")
  double smallScale = 1;

  @CommandLine.Option(
      names = "--warehouse",
      paramLabel = "FOLDER",
      description = "Keeps the generated tables here, for later runs.")
  @Nullable Path warehouse;

  @CommandLine.Option(names = "--generate-only", description = "Fills the warehouse, and ends.")
  boolean generateOnly;

  @CommandLine.Option(
      names = "--warm-ups",
      description = "How many views, at most 5, all sides first build from small tables.")
  int warmUps = WARM_UP_VIEWS.size();

  @CommandLine.Option(names = "--runs", description = "A view's time is the best of so many.")
  int runs = 1;

  @CommandLine.Option(
      names = "--cap",
      paramLabel = "SECONDS",
      description = "A build that takes longer fails.")
  double cap = 600;

  @CommandLine.Option(names = "--set", description = "A setting for Freshet's sessions.")
  Map<String, String> settings = new LinkedHashMap<>();

  @CommandLine.Option(
      names = "--chart",
      paramLabel = "FILE",
      description = "Draws the views' ratios there, in SVG.")
  @Nullable Path chart;

  private final List<String> verdicts = new ArrayList<>();

  @Override
  public Integer call() throws Exception {
    requireValidOptions();
    try (Rig rig = new Rig(warehouse)) {
      Dataset.dropViews(rig);
      datasets().forEach(data -> data.generateIfMissing(rig));
      if (generateOnly) {
        return 0;
      }
      String[] pairs =
          settings.entrySet().stream()
              .flatMap(setting -> Stream.of(setting.getKey(), setting.getValue()))
              .toArray(String[]::new);
      try (DuckDb duckdb = new DuckDb();
          Builds builds = new Builds(rig, duckdb, kinds, cap, pairs)) {
        for (View view : warmUpViews()) {
          builds.measure(view, 1);
        }
        for (Part part : EnumSet.copyOf(parts)) {
          try {
            switch (part) {
              case VIEWS -> views(builds);
              case SCAN -> scan(rig, duckdb, builds);
              case LOOKUP -> lookup(duckdb, builds);
              case GROWTH -> growth(builds);
            }
          } catch (Exception e) {
            builds.failed(part.name(), e);
          }
        }
        long peak = Rig.peakBytes();
        atMost("peak memory of the process, GB", peak == 0 ? Double.NaN : peak / 1e9, PEAK_GB);
        System.out.println();
        verdicts.forEach(System.out::println);
        System.out.println(
            builds.failures() == 0
                ? "Every result matches DuckDB's."
                : "Failures: " + builds.failures());
        return builds.failures() == 0 ? 0 : 1;
      }
    }
  }

  private void requireValidOptions() {
    for (String name : names) {
      require(allViews().anyMatch(view -> isCalled(view, name)), "There is no view " + name + ".");
    }
    require(scale > 0 && starScale > 0 && smallScale > 0, "A scale must be above 0.");
    require(runs > 0 && cap > 0, "--runs and --cap must be above 0.");
    require(warmUps >= 0, "--warm-ups must not be negative.");
    require(!generateOnly || warehouse != null, "--generate-only needs --warehouse.");
  }

  private void require(boolean holds, String message) {
    if (!holds) {
      throw new CommandLine.ParameterException(command.commandLine(), message);
    }
  }

  private Stream<View> allViews() {
    return Stream.concat(
        IntStream.rangeClosed(1, TpchQueries.COUNT)
            .mapToObj(n -> new View("q" + n, new Dataset(Family.TPCH, scale), TpchQueries.text(n))),
        ChangesBench.QUERIES.stream()
            .map(
                query -> new View(query.name(), new Dataset(Family.STAR, starScale), query.sql())));
  }

  private static boolean isCalled(View view, String name) {
    return view.name().equals(name) || view.data().family().name().equalsIgnoreCase(name);
  }

  private List<View> chosenViews() {
    return allViews()
        .filter(view -> names.stream().anyMatch(name -> isCalled(view, name)))
        .toList();
  }

  private List<View> warmUpViews() {
    return WARM_UP_VIEWS.stream()
        .limit(parts.contains(Part.VIEWS) || parts.contains(Part.GROWTH) ? warmUps : 0)
        .flatMap(name -> allViews().filter(view -> view.name().equals(name)))
        .map(view -> view.on(forWarmUp(view.data())))
        .toList();
  }

  private static Dataset forWarmUp(Dataset data) {
    return new Dataset(data.family(), Math.min(data.scale(), WARM_UP_SCALE));
  }

  private Stream<Dataset> datasets() {
    Dataset tpch = new Dataset(Family.TPCH, scale);
    return Stream.concat(
        warmUpViews().stream().map(View::data),
        EnumSet.copyOf(parts).stream()
            .flatMap(
                part ->
                    switch (part) {
                      case VIEWS -> chosenViews().stream().map(View::data);
                      case SCAN -> Stream.of(forWarmUp(tpch), tpch);
                      case LOOKUP -> Stream.of(small());
                      case GROWTH -> Stream.of(small(), tenfold());
                    }));
  }

  private Dataset small() {
    return new Dataset(Family.TPCH, smallScale);
  }

  private Dataset tenfold() {
    return new Dataset(Family.Q18, 10 * smallScale);
  }

  private void views(Builds builds) throws IOException {
    String title =
        String.format(
            Locale.ROOT,
            "TPC-H at scale %s and the Star Schema at %,d facts, on %d cores",
            new Dataset(Family.TPCH, scale).scaleText(),
            Math.round(starScale * 6e6),
            Runtime.getRuntime().availableProcessors());
    System.out.println("\n" + title + ". Seconds, and times DuckDB's:");
    builds.printHeader();
    List<Result> results = new ArrayList<>();
    for (View view : chosenViews()) {
      results.add(builds.measure(view, runs));
      builds.print(results.get(results.size() - 1));
    }
    Map<Kind, Double> means = new EnumMap<>(Kind.class);
    double peer = geometricMean(results, Result::duckdb);
    for (Kind kind : kinds) {
      // A view that failed has no ratio, and then neither has the mean.
      double mean = geometricMean(results, result -> result.ratio(kind));
      means.put(kind, mean * peer);
      atMost(kind.label + " / DuckDB, geometric mean of " + results.size(), mean, kind.target);
      Result worst =
          results.stream().max(Comparator.comparingDouble(one -> one.ratio(kind))).orElseThrow();
      String label = kind.label + " / DuckDB, worst view (" + worst.name() + ")";
      if (kind == Kind.CONTINUOUS) {
        verdict(label, worst.ratio(kind), "");
      } else {
        atMost(label, worst.ratio(kind), WORST_REFRESH);
      }
    }
    if (chart != null) {
      Files.writeString(
          chart, BuildChart.draw(title, results, new Result("geometric mean", peer, means), kinds));
    }
  }

  private static double geometricMean(List<Result> results, ToDoubleFunction<Result> value) {
    return Math.exp(results.stream().mapToDouble(value).map(Math::log).average().orElseThrow());
  }

  private void scan(Rig rig, DuckDb duckdb, Builds builds) throws IOException {
    Dataset data = new Dataset(Family.TPCH, scale);
    Table lineitem = rig.table(data.database(), "lineitem");
    Schema all = lineitem.schema();
    List<Schema> selections =
        List.of(all.select("l_orderkey", "l_extendedprice", "l_shipdate", "l_shipmode"), all);
    builds.use(forWarmUp(data));
    for (Schema columns : List.of(all, all, selections.get(0))) {
      new Scans(rig.table(forWarmUp(data).database(), "lineitem"), columns).measure(duckdb);
    }
    builds.use(data);
    System.out.println("\nThe scan of lineitem at scale " + data.scaleText() + ". Seconds:");
    for (Schema columns : selections) {
      Scans.Seconds seconds = new Scans(lineitem, columns).measure(duckdb);
      String what = columns.columns().size() + " columns";
      System.out.printf(
          Locale.ROOT,
          "%-10s Freshet %.2f, Iceberg's row reader %.2f, DuckDB %.2f%n",
          what,
          seconds.batches(),
          seconds.rows(),
          seconds.duckdb());
      double speedup = seconds.rows() / seconds.batches();
      verdict(
          "Iceberg's row reader / scan, " + what,
          speedup,
          target("at least", SCAN_SPEEDUP, speedup >= SCAN_SPEEDUP));
      verdict("scan / DuckDB, " + what, seconds.batches() / seconds.duckdb(), "");
    }
  }

  private void lookup(DuckDb duckdb, Builds builds) throws Exception {
    Lookups.Result result = new Lookups(builds.use(small()), duckdb).measure(smallScale);
    System.out.printf(
        Locale.ROOT,
        "%n%d lookups by key in a view of %,d rows: median %.1f ms, 95th percentile %.1f ms%n",
        result.millis().size(),
        result.rows(),
        result.percentile(50),
        result.percentile(95));
    atMost("lookup by key, median ms", result.percentile(50), LOOKUP_MILLIS);
  }

  private void growth(Builds builds) throws IOException {
    System.out.println("\nq18 at two scales. Seconds, and times DuckDB's:");
    builds.printHeader();
    List<Result> results = new ArrayList<>();
    for (Dataset data : List.of(small(), tenfold())) {
      Result result =
          builds.measure(new View("scale " + data.scaleText(), data, TpchQueries.text(18)), runs);
      builds.print(result);
      results.add(result);
    }
    for (Kind kind : kinds) {
      atMost(
          "q18, ten times the scale / the scale, " + kind.label,
          results.get(1).seconds().getOrDefault(kind, Double.NaN)
              / results.get(0).seconds().getOrDefault(kind, Double.NaN),
          GROWTH);
    }
  }

  private void atMost(String label, double value, double limit) {
    verdict(label, value, target("at most", limit, value <= limit));
  }

  private static String target(String relation, double limit, boolean met) {
    return String.format(Locale.ROOT, "%-8s %4.1f: %s", relation, limit, met ? "met" : "MISSED");
  }

  private void verdict(String label, double value, String target) {
    String figure = Double.isNaN(value) ? "unknown" : String.format(Locale.ROOT, "%.2f", value);
    verdicts.add("%-52s %8s   %s".formatted(label, figure, target).stripTrailing());
  }
}
