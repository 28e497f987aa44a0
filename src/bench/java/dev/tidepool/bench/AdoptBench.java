package dev.tidepool.bench;

import dev.tidepool.Postgres;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * What each step of adoption does to an {@link UnchangedApplication}, as ratios to the same one
 * without the setting. Each run has a JVM of its own. The arguments choose among the workloads.
 */
final class AdoptBench {
  private static final int RUNS = Integer.getInteger("runs", 3);

  /** These are counts, and not ratios. */
  private static final String TIMEOUTS = "timeouts";

  private record Workload(String name, List<String> modes, List<String> figures) {}

  private static final List<String> SAFE = List.of("off", "observe", "limit");
  private static final List<String> FLOOD = List.of("queries a second", "the API's p99 ms");

  private static final List<Workload> WORKLOADS =
      List.of(
          new Workload("flood", List.of("off", "observe", "limit", "grow"), FLOOD),
          new Workload("helper", List.of("off", "limit"), FLOOD),
          new Workload("calls", SAFE, List.of("unordered a second", "ordered a second")),
          new Workload("messages", SAFE, List.of("a second")),
          new Workload("healthy", List.of("off", "grow"), List.of("share served")),
          new Workload("sites", List.of("off", "limit", "grow"), List.of("done", TIMEOUTS)));

  private AdoptBench() {}

  static void run(List<String> named) throws IOException {
    try (Postgres postgres = new Postgres()) {
      for (Workload workload : WORKLOADS) {
        if (named.isEmpty() || named.contains(workload.name)) {
          compare(workload, postgres.jdbcUrl("postgres"));
        }
      }
    }
  }

  private static void compare(Workload workload, String url) {
    // The modes take turns, so that a change in the machine's speed meets them all.
    List<double[]> runs = new ArrayList<>();
    int modes = workload.modes.size();
    for (int run = 0; run < RUNS * modes; run++) {
      runs.add(
          Bench.figures(
              UnchangedApplication.class, workload.modes.get(run % modes), workload.name, url));
    }
    for (int figure = 0; figure < workload.figures.size(); figure++) {
      double[] medians = new double[modes];
      double[] values = new double[RUNS];
      for (int mode = 0; mode < modes; mode++) {
        for (int run = 0; run < RUNS; run++) {
          values[run] = runs.get(run * modes + mode)[figure];
        }
        medians[mode] = Bench.median(Arrays.copyOf(values, RUNS));
      }
      String name = workload.figures.get(figure);
      System.out.printf("%-32s", workload.name + ", " + name);
      for (int mode = 0; mode < modes; mode++) {
        System.out.printf(Locale.ROOT, "  %s %.2f", workload.modes.get(mode), medians[mode]);
        if (mode > 0 && !name.equals(TIMEOUTS)) {
          System.out.printf(Locale.ROOT, " (%.3f)", medians[mode] / medians[0]);
        }
      }
      System.out.println();
    }
  }
}
