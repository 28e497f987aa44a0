package dev.tidepool.bench;

import dev.tidepool.Postgres;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Several types on one real connection pool, as ratios to bulkheads that were sized by hand. The
 * arguments choose among the libraries, workloads and pools. The other pools run only if they are
 * named.
 */
final class SharingBench {
  private static final List<String> LIBRARIES = List.of("hikari", "agroal", "apache");
  private static final List<String> WORKLOADS = List.of("batch", "sites", "errand");
  private static final List<String> POOLS =
      List.of("tidepool", "named", "vertx", "jetty", "vegas", "gradient2");
  private static final int RUNS = Integer.getInteger("runs", 3);

  /** This figure is a count, since the bulkheads have none. */
  private static final String TIMEOUTS = "timeouts";

  private static final Map<String, List<String>> FIGURES =
      Map.of(
          "batch", List.of("requests served", "requests' p99 ms", "batch done"),
          "sites", List.of("done", TIMEOUTS),
          "errand", List.of("orders served", "flood done"));

  private SharingBench() {}

  static void run(List<String> named) throws IOException {
    List<String> pools =
        chosen(POOLS, named.stream().anyMatch(POOLS::contains) ? named : POOLS.subList(0, 2));
    System.out.printf("%-34s %8s", "figure", "tuned");
    pools.forEach(pool -> System.out.printf(" %9s", pool));
    System.out.println();
    try (Postgres postgres = new Postgres()) {
      for (String library : chosen(LIBRARIES, named)) {
        for (String workload : chosen(WORKLOADS, named)) {
          compare(library, workload, pools, postgres.jdbcUrl("postgres"));
        }
      }
    }
  }

  private static List<String> chosen(List<String> all, List<String> named) {
    List<String> some = all.stream().filter(named::contains).toList();
    return some.isEmpty() ? all : some;
  }

  private static void compare(String library, String workload, List<String> pools, String url) {
    List<double[]> results =
        Stream.concat(Stream.of("tuned"), pools.stream())
            .map(pool -> medians(workload, pool, library, url))
            .toList();
    List<String> figures = FIGURES.get(workload);
    for (int i = 0; i < figures.size(); i++) {
      double tuned = results.get(0)[i];
      System.out.printf(
          Locale.ROOT, "%-34s %8.1f", library + ", " + workload + ", " + figures.get(i), tuned);
      for (double[] result : results.subList(1, results.size())) {
        System.out.printf(
            Locale.ROOT, " %9.2f", result[i] / (figures.get(i).equals(TIMEOUTS) ? 1 : tuned));
      }
      System.out.println();
    }
  }

  private static double[] medians(String... trial) {
    List<double[]> runs =
        Stream.generate(() -> Bench.figures(SharingTrial.class, trial)).limit(RUNS).toList();
    return IntStream.range(0, runs.get(0).length)
        .mapToDouble(
            figure -> Bench.median(runs.stream().mapToDouble(run -> run[figure]).toArray()))
        .toArray();
  }
}
