package dev.tidepool.bench;

import dev.tidepool.Postgres;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** What a service does to its pool, as ratios to bulkheads that were sized by hand. */
final class ServiceBench {
  private static final List<String> POOLS =
      List.of("tidepool", "vertx", "jetty", "vegas", "gradient2");
  private static final List<String> WORKLOADS =
      List.of(
          "healthy", "mixed", "overload", "two", "quota", "pgbench", "pgbench-cold", "postgres");
  private static final int PROCESSES = 3;

  /** Measures one pool, or a fixed pool of a size, and returns the workload's figures. */
  private interface Trial {
    double[] run(String pool) throws IOException;
  }

  private ServiceBench() {}

  static void run(List<String> named) throws IOException {
    System.out.printf("%-22s %8s", "figure", "tuned");
    POOLS.forEach(pool -> System.out.printf(" %9s", pool));
    System.out.println();
    for (String workload : named.isEmpty() ? WORKLOADS : named) {
      switch (workload) {
        case "healthy" -> compare(workload, "in time/s", "mean ms", "p99 ms");
        case "mixed", "overload", "quota" -> compare(workload, "in time/s");
        case "two" -> compare(workload, "db/s", "api p99 ms");
        case "pgbench", "pgbench-cold" ->
            compareOnPostgres(
                workload, List.of(1, 2, 3, 4, 6, 8), postgres -> pgbench(postgres, workload));
        case "postgres" -> compareOnPostgres(workload, List.of(2, 4, 8), ServiceBench::together);
        default -> throw new IllegalArgumentException("the workloads are " + WORKLOADS);
      }
    }
  }

  private static void compare(String workload, String... figures) throws IOException {
    print(workload, trial(workload, "tuned"), pool -> trial(workload, pool), figures);
  }

  private static void compareOnPostgres(
      String workload, List<Integer> sizes, Function<Postgres, Trial> trials) throws IOException {
    try (Postgres postgres = new Postgres()) {
      Trial trial = trials.apply(postgres);
      double best = 0;
      for (int size : sizes) {
        best = Math.max(best, trial.run(String.valueOf(size))[0]);
      }
      print(workload, new double[] {best}, trial, "commits/s");
    }
  }

  private static Trial pgbench(Postgres postgres, String workload) {
    return pool -> {
      postgres.createPgbenchTables();
      return trial(workload, pool, postgres.jdbcUrl("postgres"));
    };
  }

  private static Trial together(Postgres postgres) {
    return pool -> new double[] {together(postgres, pool)};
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
    return Bench.figures(ServiceTrial.class, args);
  }

  private static void print(String workload, double[] tuned, Trial trial, String... figures)
      throws IOException {
    List<double[]> others = new ArrayList<>();
    for (String pool : POOLS) {
      others.add(trial.run(pool));
    }
    for (int i = 0; i < figures.length; i++) {
      System.out.printf(Locale.ROOT, "%-22s %8.0f", workload + ", " + figures[i], tuned[i]);
      for (double[] other : others) {
        System.out.printf(Locale.ROOT, " %9.2f", other[i] / tuned[i]);
      }
      System.out.println();
    }
  }
}
