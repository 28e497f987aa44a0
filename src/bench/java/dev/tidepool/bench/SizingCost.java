package dev.tidepool.bench;

import com.sun.management.OperatingSystemMXBean;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Sizing;
import io.vertx.core.Vertx;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/**
 * The processor time that sizing takes with 1,000 types in use: that of a pool which learns its
 * limits, less that of one which does not. They take turns in one JVM.
 */
final class SizingCost {
  private static final List<String> TYPES =
      IntStream.range(0, 1_000).mapToObj(i -> "type" + i).toList();
  private static final int CALLS_A_MILLISECOND = 5;
  private static final int WARM_ROUNDS = 2;
  private static final int ROUNDS = 3;

  private SizingCost() {}

  static void run() {
    double[] costs =
        IntStream.range(0, WARM_ROUNDS + ROUNDS)
            .mapToDouble(round -> processors(Sizing.ADAPTIVE) - processors(Sizing.DEMAND))
            .toArray();
    System.out.printf(
        Locale.ROOT,
        "sizing 1,000 types takes %.1f%% of one processor%n",
        100 * Bench.median(Arrays.copyOfRange(costs, WARM_ROUNDS, costs.length)));
  }

  private static double processors(Sizing sizing) {
    Vertx vertx = Vertx.vertx();
    ThreadPoolManager pool =
        ThreadPoolManager.deploy(vertx, new PoolOptions().setSizing(sizing)).await();
    vertx.setPeriodic(
        1,
        timer ->
            ThreadLocalRandom.current()
                .ints(CALLS_A_MILLISECOND, 0, TYPES.size())
                .forEach(type -> pool.submit(TYPES.get(type), () -> Bench.block(10))));
    Bench.block(4_000);
    OperatingSystemMXBean system =
        (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    long before = system.getProcessCpuTime();
    Bench.block(4_000);
    double used = (system.getProcessCpuTime() - before) / 4e9;
    vertx.close().await();
    return used;
  }
}
