package dev.tidepool.bench;

import dev.tidepool.Postgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Throughput of each pool as a share of the best of several fixed sizes, each in a fresh JVM. */
final class SizingBench {
  static final int HOT_ROWS = 4;

  private static final List<String> USUAL =
      List.of("wide", "knee", "noisy", "moving", "cpu", "pg-hot", "pg-sleep");
  private static final Map<String, List<Integer>> SWEEPS =
      Map.of(
          "wide",
          List.of(128, 256),
          "knee",
          List.of(6, 8, 12),
          "noisy",
          List.of(24, 32, 48),
          "moving",
          List.of(10, 64, 128),
          "cpu",
          List.of(2, 4, 16),
          "pg-hot",
          List.of(2, 4, 8, 16, 32),
          "pg-sleep",
          List.of(128, 256),
          "slow",
          List.of(16));

  private SizingBench() {}

  static void run(List<String> named) throws Exception {
    System.out.println("workload    best fixed  tasks/s  tidepool  vertx  jetty");
    for (String workload : named.isEmpty() ? USUAL : named) {
      Bench.require(SWEEPS.containsKey(workload), "the workloads are " + SWEEPS.keySet());
      if (!workload.startsWith("pg-")) {
        compare(workload, "");
        continue;
      }
      try (Postgres postgres = new Postgres();
          Connection connection = DriverManager.getConnection(postgres.jdbcUrl("postgres"));
          Statement setUp = connection.createStatement()) {
        setUp.execute(
            "CREATE TABLE history (id int); CREATE TABLE hot (id int PRIMARY KEY, n bigint)");
        setUp.execute("INSERT INTO hot SELECT generate_series(0, " + (HOT_ROWS - 1) + "), 0");
        compare(workload, postgres.jdbcUrl("postgres"));
      }
    }
  }

  private static void compare(String workload, String url) throws IOException {
    Map<Integer, double[]> fixed = new HashMap<>();
    for (int size : SWEEPS.get(workload)) {
      fixed.put(size, trial(workload, String.valueOf(size), url));
    }
    double[] tidepool = trial(workload, "tidepool", url);
    double[] vertx = trial(workload, "vertx", url);
    double[] jetty = trial(workload, "jetty", url);
    for (int i = 0; i < tidepool.length; i++) {
      int phase = i;
      int size =
          Collections.max(
              fixed.keySet(), Comparator.comparingDouble(candidate -> fixed.get(candidate)[phase]));
      double best = fixed.get(size)[phase];
      System.out.printf(
          Locale.ROOT,
          "%-11s %10d %8.0f %9.2f %6.2f %6.2f%n",
          workload + (tidepool.length > 1 ? " " + (phase + 1) : ""),
          size,
          best,
          tidepool[phase] / best,
          vertx[phase] / best,
          jetty[phase] / best);
    }
  }

  private static double[] trial(String workload, String pool, String url) throws IOException {
    return Pattern.compile(" ")
        .splitAsStream(Bench.fork(SizingTrial.class, "-Xmx512m", workload, pool, url).strip())
        .mapToDouble(Double::parseDouble)
        .toArray();
  }

  /** On Java 21 or later: with the maximum lifted, beside a bare virtual-thread executor. */
  static void runVirtual() throws IOException {
    double bare = trial("wide", "virtual", "")[0];
    System.out.printf(
        Locale.ROOT,
        "wide: %.2f of the bare executor's %.0f a second%n",
        trial("wide", "tidepool-virtual", "")[0] / bare,
        bare);
    double best = trial("knee", "8", "")[0];
    System.out.printf(
        Locale.ROOT,
        "knee: %.2f of the best fixed size; the bare executor %.2f%n",
        trial("knee", "tidepool-virtual", "")[0] / best,
        trial("knee", "virtual", "")[0] / best);
  }
}
