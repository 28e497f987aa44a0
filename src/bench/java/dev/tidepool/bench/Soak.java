package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** Ten million mixed tasks under random cancels, timeouts, failures and resizes. */
public final class Soak {
  private static final int TASKS = 10_000_000;
  private static final int IN_FLIGHT = 4_000;
  private static final int KEYS = 500;

  /** A bit for each task that has had its outcome. */
  private final AtomicIntegerArray told = new AtomicIntegerArray(TASKS / 32 + 1);

  private final AtomicIntegerArray latestOfKey = new AtomicIntegerArray(KEYS);
  private final Map<String, LongAdder> outcomes = new ConcurrentHashMap<>();
  private final Semaphore inFlight = new Semaphore(IN_FLIGHT);
  private final SplittableRandom random = new SplittableRandom(1);
  private final ThreadPoolManager pool =
      ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions().setIdleTimeoutMs(200)).await();

  public static void main(String[] args) throws InterruptedException {
    new Soak().run();
    Runtime.getRuntime().halt(0);
  }

  private void run() throws InterruptedException {
    pool.register("capped", new TypeOptions().setMaxConcurrency(3));
    // The first twentieth loads classes and fills the bounded memory of outcomes.
    submit(0, TASKS / 20);
    long[] before = heapAndThreads();
    submit(TASKS / 20, TASKS);
    long[] after = heapAndThreads();
    PoolStats stats = pool.stats();
    System.out.printf(
        "%d tasks: %s%nheap %d -> %d KiB, threads %d -> %d%n",
        stats.accepted(),
        new TreeMap<>(outcomes),
        before[0] / 1024,
        after[0] / 1024,
        before[1],
        after[1]);
    Bench.require(
        IntStream.range(0, told.length()).map(i -> Integer.bitCount(told.get(i))).sum() == TASKS,
        "a task has no outcome");
    Bench.require(
        stats.succeeded() + stats.failed() + stats.cancelled() + stats.rejected() == TASKS,
        "the counts do not add up");
    Bench.require(
        after[0] < before[0] + (1 << 20) && after[1] <= before[1], "heap or threads grew");
  }

  private void submit(int from, int to) throws InterruptedException {
    TaskHandle<?>[] recent = new TaskHandle<?>[256];
    for (int i = from; i < to; i++) {
      inFlight.acquire();
      int number = i;
      TaskHandle<Void> handle = submitOne(number);
      handle.onComplete(outcome -> hear(number, outcome.cause()));
      recent[i % recent.length] = handle;
      TaskHandle<?> victim = recent[random.nextInt(recent.length)];
      if (victim != null && random.nextInt(20) == 0) {
        victim.cancel();
      }
      if (random.nextInt(20_000) == 0) {
        int max = 2 + random.nextInt(64);
        pool.resize(random.nextInt(max), max);
      }
    }
    inFlight.acquire(IN_FLIGHT);
    inFlight.release(IN_FLIGHT);
  }

  private TaskHandle<Void> submitOne(int number) {
    int behaviour = random.nextInt(1_000);
    int key = random.nextInt(4) == 0 ? random.nextInt(KEYS) : -1;
    ITask task =
        () -> {
          Bench.require(
              key < 0 || latestOfKey.getAndSet(key, number) <= number, "a key ran out of order");
          if (behaviour < 30) {
            throw new IOException();
          } else if (behaviour < 33) {
            Thread.sleep(3);
          }
        };
    if (key < 0 && random.nextBoolean()) {
      return pool.submit(task);
    }
    TaskOptions options =
        new TaskOptions()
            .setPriority(random.nextInt(3))
            .setMaxAttempts(1 + random.nextInt(2))
            .setBackoffMs(1)
            .setTimeoutMs(random.nextBoolean() ? 1 : 3_600_000)
            .setDeadlineMs(random.nextInt(10) == 0 ? 2 : 3_600_000)
            .setDelayMs(random.nextInt(50) == 0 ? 2 : 0);
    if (key >= 0) {
      options.setKey("k" + key).setId("t" + number);
    }
    return pool.submit(task, random.nextInt(10) == 0 ? options.setType("capped") : options);
  }

  private void hear(int number, Throwable failure) {
    int bit = 1 << (number % 32);
    Bench.require(
        (told.getAndAccumulate(number / 32, bit, (bits, more) -> bits | more) & bit) == 0,
        "a task has two outcomes");
    String kind =
        failure == null
            ? "succeeded"
            : failure instanceof PoolException why
                ? why.reason().name()
                : failure.getClass().getSimpleName();
    outcomes.computeIfAbsent(kind, unused -> new LongAdder()).increment();
    inFlight.release();
  }

  private long[] heapAndThreads() {
    pool.resize(1, 256).await();
    Bench.block(2_000);
    ManagementFactory.getMemoryMXBean().gc();
    return new long[] {
      ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(), Thread.activeCount()
    };
  }
}
