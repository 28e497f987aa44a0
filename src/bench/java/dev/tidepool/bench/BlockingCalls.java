package dev.tidepool.bench;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * What a call that blocks for 0.1 ms costs, with a type and a deadline and from an event loop, as
 * ratios to unordered {@code executeBlocking}. The two take turns in one JVM.
 */
final class BlockingCalls {
  /** Fewer than Vert.x's pool has threads, so that neither pool makes a call wait. */
  private static final int IN_FLIGHT = 16;

  private static final int CALLS = 10_000;

  /**
   * Rounds that do not block are this much longer, since processor time counts in steps of 10 ms.
   */
  private static final int REPEATS = 10;

  private static final int ROUNDS = 41;

  private static final Callable<Integer> CALL =
      () -> {
        LockSupport.parkNanos(100_000);
        return 1;
      };

  private static final Callable<Integer> FAILING_CALL =
      () -> {
        CALL.call();
        throw new IOException("down");
      };

  private final Vertx vertx = Vertx.vertx();
  private final Context caller = vertx.getOrCreateContext();

  // Owned by the caller's event loop.
  private int calls;
  private int started;
  private int finished;

  private BlockingCalls() {}

  static void run() {
    BlockingCalls bench = new BlockingCalls();
    ThreadPoolManager pool = ThreadPoolManager.deploy(bench.vertx, new PoolOptions()).await();
    TaskOptions timed = new TaskOptions().setDeadlineMs(5_000);
    List<String> types = IntStream.range(0, 500).mapToObj(i -> "type" + i).toList();
    List<TaskOptions> keyed =
        IntStream.range(0, 5_003)
            .mapToObj(i -> new TaskOptions().setDeadlineMs(5_000).setKey("key" + i))
            .toList();
    bench.compare("one type", i -> pool.submit("db", CALL, timed));
    List<TaskOptions> tenants =
        IntStream.range(0, 100_000)
            .mapToObj(i -> new TaskOptions().setDeadlineMs(5_000).setTenant("tenant" + i))
            .toList();
    int[] sent = {0};
    bench.compare(
        "100,000 tenants", i -> pool.submit("db", CALL, tenants.get(sent[0]++ % tenants.size())));
    bench.compare(
        "keys over 500 types",
        i -> pool.submit(types.get(i % types.size()), CALL, keyed.get(i % keyed.size())));
    bench.compare(
        "failing calls",
        () -> bench.cost(i -> pool.submit("down", FAILING_CALL, timed).otherwiseEmpty()),
        () -> bench.cost(i -> bench.vertx.executeBlocking(FAILING_CALL, false).otherwiseEmpty()));
    ThreadPoolManager full =
        ThreadPoolManager.deploy(bench.vertx, new PoolOptions().setName("full")).await();
    full.pause();
    while (!full.submit("db", CALL).failed()) {
      Bench.require(full.stats().queued() < 20_000, "the queue has no bound");
    }
    bench.compare(
        "refusals, beside accepted tasks that do nothing",
        () -> bench.costOfRefusals(i -> full.submit("db", CALL, timed)),
        () -> bench.cost(REPEATS * CALLS, i -> pool.submit("db", () -> 1, timed)));
    full.queue().clearAllTask();
    bench.vertx.close().await();
  }

  private void compare(String name, IntFunction<Future<?>> call) {
    compare(name, () -> cost(call), () -> cost(i -> vertx.executeBlocking(CALL, false)));
  }

  private void compare(String name, Supplier<double[]> subject, Supplier<double[]> peer) {
    double[][] ratios = new double[3][ROUNDS];
    // The rounds before 0 warm up.
    for (int round = -ROUNDS / 2; round < ROUNDS; round++) {
      double[] ours = subject.get();
      double[] peers = peer.get();
      for (int figure = 0; round >= 0 && figure < ratios.length; figure++) {
        ratios[figure][round] = ours[figure] / peers[figure];
      }
    }
    System.out.printf(
        Locale.ROOT,
        "%s: %.2f of the time, %.2f of the processor, %.2f of the bytes%n",
        name,
        Bench.median(ratios[0]),
        Bench.median(ratios[1]),
        Bench.median(ratios[2]));
  }

  private double[] cost(IntFunction<Future<?>> call) {
    return cost(CALLS, call);
  }

  private double[] cost(int count, IntFunction<Future<?>> call) {
    return measure(
        done -> {
          calls = count;
          started = 0;
          finished = 0;
          IntStream.range(0, IN_FLIGHT).forEach(i -> next(call, done));
        });
  }

  /** A refusal is told at once, so none is in flight. */
  private double[] costOfRefusals(IntFunction<Future<?>> call) {
    return measure(
        done -> {
          for (int i = 0; i < REPEATS * CALLS; i++) {
            call.apply(i)
                .onComplete((result, failure) -> Bench.require(failure != null, "a task ran"));
          }
          done.complete();
        });
  }

  private double[] measure(Consumer<Promise<Void>> round) {
    long[] before = totals();
    Promise<Void> done = Promise.promise();
    caller.runOnContext(ignored -> round.accept(done));
    done.future().await();
    long[] after = totals();
    return IntStream.range(0, after.length)
        .mapToDouble(i -> (double) (after[i] - before[i]))
        .toArray();
  }

  private void next(IntFunction<Future<?>> call, Promise<Void> done) {
    if (started < calls) {
      call.apply(started++)
          .onComplete(
              (result, failure) -> {
                if (failure != null || ++finished == calls) {
                  done.complete(null, failure);
                }
                next(call, done);
              });
    }
  }

  /** Of the whole process: time, processor time and bytes allocated. */
  private static long[] totals() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long[] ids = threads.getAllThreadIds();
    return new long[] {
      System.nanoTime(),
      ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime(),
      LongStream.of(threads.getThreadAllocatedBytes(ids)).sum()
    };
  }
}
