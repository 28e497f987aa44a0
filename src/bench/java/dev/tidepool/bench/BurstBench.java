package dev.tidepool.bench;

import dev.tidepool.api.PoolOptions;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;

/**
 * Latency when a quiet pool suddenly gets 4,000 tasks of 20 ms a second, in a fresh JVM and in a
 * warm one.
 */
public final class BurstBench {
  private static final int TASKS = 12_000;

  private BurstBench() {}

  static void run() throws IOException {
    System.out.println(
        "pool: p99 in ms of the first burst, and of one after the threads have retired");
    for (String pool : List.of("160", "tidepool", "jetty")) {
      System.out.print(pool + ": " + Bench.fork(BurstBench.class, "-Xmx512m", pool));
    }
  }

  public static void main(String[] args) throws Exception {
    Executor pool = Pools.start(args[0]);
    Bench.block(1_000);
    double first = burst(pool);
    Bench.block(PoolOptions.DEFAULT_IDLE_TIMEOUT_MS + 1_000.0);
    System.out.printf(Locale.ROOT, "%.1f %.1f%n", first, burst(pool));
    Runtime.getRuntime().halt(0);
  }

  private static double burst(Executor pool) throws InterruptedException {
    double[] millis = new double[TASKS];
    CountDownLatch done = new CountDownLatch(TASKS);
    long start = System.nanoTime();
    for (int i = 0; i < TASKS; i++) {
      int task = i;
      long due = start + i * 250_000L;
      Bench.block((due - System.nanoTime()) / 1e6);
      pool.execute(
          () -> {
            Bench.block(20);
            millis[task] = (System.nanoTime() - due) / 1e6;
            done.countDown();
          });
    }
    done.await();
    Arrays.sort(millis);
    return millis[TASKS * 99 / 100];
  }
}
