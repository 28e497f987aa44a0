package dev.tidepool.bench;

import io.vertx.core.Vertx;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/**
 * An application that does not import Tidepool: 600 callers flood a database of ten connections,
 * and an API that takes 5 ms is called 100 times a second. All of it goes through {@code
 * executeBlocking}.
 */
public final class UnchangedApplication {
  private static final int WARM_UP_MS = 4_000;
  private static final int MEASURED_MS = 8_000;

  private final Vertx vertx = Vertx.vertx();
  private final Semaphore connections = new Semaphore(10, true);
  private final LongAdder queries = new LongAdder();
  private final Queue<Double> apiMs = new ConcurrentLinkedQueue<>();

  private UnchangedApplication() {}

  /** Each mode has a JVM of its own. */
  static void compare() throws IOException {
    double[] plain = null;
    for (String mode : List.of("off", "observe", "limit")) {
      double[] figures =
          Arrays.stream(
                  Bench.fork(UnchangedApplication.class, "-Dtidepool.adopt=" + mode)
                      .strip()
                      .split(" "))
              .mapToDouble(Double::parseDouble)
              .toArray();
      plain = plain == null ? figures : plain;
      System.out.printf(
          Locale.ROOT,
          "%-8s database %.0f a second (%.3f), API p99 %.1f ms (%.3f)%n",
          mode,
          figures[0],
          figures[0] / plain[0],
          figures[1],
          figures[1] / plain[1]);
    }
  }

  public static void main(String[] args) {
    UnchangedApplication application = new UnchangedApplication();
    application.vertx.runOnContext(
        begin -> {
          IntStream.range(0, 600).forEach(caller -> application.query());
          application.vertx.setPeriodic(10, timer -> application.callApi());
        });
    Bench.block(WARM_UP_MS);
    application.queries.reset();
    application.apiMs.clear();
    Bench.block(MEASURED_MS);
    List<Double> sorted = application.apiMs.stream().sorted().toList();
    System.out.println(
        application.queries.sum() * 1e3 / MEASURED_MS + " " + sorted.get(sorted.size() * 99 / 100));
    Runtime.getRuntime().halt(0);
  }

  private void query() {
    Callable<Void> query =
        () -> {
          connections.acquire();
          Bench.block(10);
          connections.release();
          queries.increment();
          return null;
        };
    vertx.executeBlocking(query, false).onSuccess(done -> query());
  }

  private void callApi() {
    long start = System.nanoTime();
    Callable<Void> call =
        () -> {
          Bench.block(5);
          return null;
        };
    vertx
        .executeBlocking(call, false)
        .onSuccess(done -> apiMs.add((System.nanoTime() - start) / 1e6));
  }
}
