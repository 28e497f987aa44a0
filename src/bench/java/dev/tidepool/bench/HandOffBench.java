package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.*;

/** No-op tasks through {@code execute}, from one thread and from four. */
@State(Scope.Benchmark)
@Fork(value = 1, jvmArgsAppend = "-Djmh.shutdownTimeout=0")
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 4, time = 1)
public class HandOffBench {
  private static final int BATCH = 256;

  /**
   * {@code tidepool-busy} also holds thousands of tasks with keys, priorities and timers, of other
   * types.
   */
  @Param({"tidepool", "tidepool-busy", "vertx", "jetty"})
  public String pool;

  private Executor executor;

  /** Each submitter keeps up to eight batches outstanding. */
  @State(Scope.Thread)
  public static class Submitter implements Runnable {
    final AtomicLong done = new AtomicLong();
    long submitted;

    @Override
    public void run() {
      done.incrementAndGet();
    }
  }

  @Setup
  public void start() throws Exception {
    if (!pool.equals("tidepool-busy")) {
      executor = Pools.start(pool);
      return;
    }
    ThreadPoolManager busy =
        ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions().setQueueCapacity(20_000)).await();
    busy.register(
        "limited", new TypeOptions().setMaxConcurrency(2).setRatePerSecond(10), TaskContext::id);
    IntStream.range(0, 5_000)
        .forEach(
            i ->
                busy.submit(
                    "limited",
                    new JsonObject(),
                    new TaskOptions().setKey("k" + i).setPriority(i % 7).setDelayMs(3_600_000)));
    executor = busy.executor();
  }

  @Benchmark
  @OperationsPerInvocation(BATCH)
  public void oneSubmitter(Submitter submitter) {
    while (submitter.submitted - submitter.done.get() > 7 * BATCH) {
      LockSupport.parkNanos(20_000);
    }
    for (int i = 0; i < BATCH; i++) {
      executor.execute(submitter);
    }
    submitter.submitted += BATCH;
  }

  @Benchmark
  @Threads(4)
  @OperationsPerInvocation(BATCH)
  public void fourSubmitters(Submitter submitter) {
    oneSubmitter(submitter);
  }
}
