package dev.tidepool.bench;

import dev.tidepool.Postgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** What a service does to its pool, as ratios to bulkheads that were sized by hand. */
final class ServiceBench {
  private static final List<String> POOLS = List.of("tidepool", "vertx", "jetty");
  private static final int PROCESSES = 3;

  private ServiceBench() {}

  static void run(List<String> named) throws IOException {
    System.out.println("figure                 tuned  tidepool  vertx  jetty");
    for (String workload :
        named.isEmpty() ? List.of("overload", "two", "quota", "postgres") : named) {
      switch (workload) {
        case "overload" -> compare(workload, "overload, in time/s");
        case "two" -> compare(workload, "two, db/s", "two, api p99 ms");
        case "quota" -> compare(workload, "quota, done/s");
        case "postgres" -> comparePostgres();
        default ->
            throw new IllegalArgumentException(
                "the workloads are overload, two, quota and postgres");
      }
    }
  }

  private static void compare(String workload, String... figures) {
    double[] tuned = trial(workload, "tuned");
    List<double[]> others = POOLS.stream().map(pool -> trial(workload, pool)).toList();
    for (int i = 0; i < figures.length; i++) {
      print(figures[i], tuned[i], others.get(0)[i], others.get(1)[i], others.get(2)[i]);
    }
  }

  private static void comparePostgres() throws IOException {
    try (Postgres postgres = new Postgres()) {
      double best = 0;
      for (String size : List.of("2", "4", "8")) {
        best = Math.max(best, together(postgres, size));
      }
      print(
          "postgres, commits/s",
          best,
          together(postgres, "tidepool"),
          together(postgres, "vertx"),
          together(postgres, "jetty"));
    }
  }

  /** The commits a second of several processes, which know nothing of each other. */
  private static double together(Postgres postgres, String pool) throws IOException {
    postgres.psql(
        "postgres",
        "DROP TABLE IF EXISTS hot; CREATE TABLE hot AS SELECT 0 AS id, 0 AS n; CREATE INDEX ON hot (id); CHECKPOINT");
    String startAt = String.valueOf(System.currentTimeMillis() + 4_000);
    List<CompletableFuture<double[]>> nodes = new ArrayList<>();
    for (int i = 0; i < PROCESSES; i++) {
      nodes.add(
          CompletableFuture.supplyAsync(
              () -> trial("postgres", pool, postgres.jdbcUrl("postgres"), startAt),
              waiter -> new Thread(waiter).start()));
    }
    return nodes.stream().mapToDouble(node -> node.join()[0]).sum();
  }

  private static double[] trial(String... args) {
    try {
      return Pattern.compile(" ")
          .splitAsStream(Bench.fork(ServiceTrial.class, "-Xmx512m", args).strip())
          .mapToDouble(Double::parseDouble)
          .toArray();
    } catch (IOException failed) {
      throw new UncheckedIOException(failed);
    }
  }

  private static void print(
      String figure, double tuned, double tidepool, double vertx, double jetty) {
    System.out.printf(
        Locale.ROOT,
        "%-20s %7.0f %9.2f %6.2f %6.2f%n",
        figure,
        tuned,
        tidepool / tuned,
        vertx / tuned,
        jetty / tuned);
  }
}
