package dev.tidepool.app;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.bus.Replies;
import dev.tidepool.store.NewTask;
import dev.tidepool.store.StoreOptions;
import dev.tidepool.store.TaskStore;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What {@link SmallHeapIT} runs in a JVM of its own. Each case prints what came of it. */
public final class SmallHeap {
  private static final int MEGABYTE = 1 << 20;

  private final Vertx vertx = Vertx.vertx();
  private final ThreadPoolManager pool = ThreadPoolManager.deploy(vertx, new PoolOptions()).await();

  private SmallHeap() {}

  public static void main(String[] args) throws Exception {
    SmallHeap heap = new SmallHeap();
    Object outcome =
        switch (args[0]) {
          case "filled" -> heap.filledByATask();
          case "payloads" -> heap.largePayloads();
          case "failures" -> heap.largeFailures();
          case "store" -> heap.largeStoredTasks();
          default -> heap.largeResults();
        };
    heap.pool.close().eventually(heap.vertx::close).await();
    System.out.print(outcome);
  }

  /** The heap stays full while the pool ticks for a timeout. */
  private Object filledByATask() {
    CountDownLatch never = new CountDownLatch(1);
    ITask endless = never::await;
    pool.submit(endless, new TaskOptions().setTimeoutMs(10)).otherwiseEmpty().await();
    Future<Void> bystander = pool.submit(endless, new TaskOptions().setTimeoutMs(1_000));
    Future<Void> glutton = pool.submit(SmallHeap::fillHeap);
    Future.join(glutton, bystander).otherwiseEmpty().await();
    CyclicBarrier barrier = new CyclicBarrier(8);
    Future.all(Stream.generate(() -> pool.submit(() -> barrier.await())).limit(8).toList()).await();
    Future<Void> later = pool.submit(endless, new TaskOptions().setTimeoutMs(10));
    later.otherwiseEmpty().await();
    return glutton.cause().getClass().getSimpleName()
        + " "
        + ((PoolException) later.cause()).reason();
  }

  private static void fillHeap() {
    Object[] held = null;
    OutOfMemoryError last = null;
    long until = Long.MAX_VALUE;
    for (int size = 1 << 16; System.nanoTime() < until; ) {
      try {
        Object[] more = new Object[size];
        more[0] = held;
        held = more;
      } catch (OutOfMemoryError full) {
        last = full;
        until = size == 1 ? Math.min(until, System.nanoTime() + 1_500_000_000) : until;
        size = Math.max(1, size / 16);
      }
    }
    throw last;
  }

  private Object largePayloads() {
    pool.register("wait", task -> task.payload().size());
    pool.pause();
    int refused = 0;
    for (int i = 0; i < 2_000; i++) {
      JsonObject task =
          JsonObject.of(
              "type",
              "wait",
              "reply",
              "accepted",
              "payload",
              JsonObject.of("text", "x".repeat(MEGABYTE)));
      refused +=
          vertx
              .eventBus()
              .request("pool.submit", task)
              .map(0)
              .otherwise(refusal -> ((ReplyException) refusal).failureCode() == 429 ? 1 : 0)
              .await();
    }
    return refused + pool.stats().queued() + " answered";
  }

  private Object largeFailures() {
    long before = usedMegabytes();
    for (int i = 0; i < 50; i++) {
      ITask failing =
          () -> {
            throw new IOException("x".repeat(4 * MEGABYTE));
          };
      pool.submit(failing).otherwiseEmpty().await();
    }
    pool.submit(() -> 1).await();
    return usedMegabytes() - before < 8 ? "flat" : "grown";
  }

  private static long usedMegabytes() {
    MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
    memory.gc();
    return memory.getHeapMemoryUsage().getUsed() / MEGABYTE;
  }

  private Object largeStoredTasks() throws Exception {
    CountDownLatch ran = new CountDownLatch(300);
    ThreadPoolManager stored =
        ThreadPoolManager.create(vertx, new PoolOptions().setName("stored"))
            .register("export", task -> "x".repeat(40 * MEGABYTE))
            .register(
                "echo",
                task -> {
                  ran.countDown();
                  return task.payload();
                });
    Path file = Files.createTempDirectory(Path.of("target"), "heap").resolve("tasks.db");
    TaskStore store = TaskStore.start(stored, new StoreOptions("sqlite:" + file)).await();
    NewTask medium = new NewTask("elsewhere", JsonObject.of("text", "x".repeat(100_000)));
    long answered =
        Stream.generate(() -> store.enqueue(medium)).limit(800).toList().stream()
            .filter(id -> id.map(true).otherwise(refusal -> Replies.code(refusal) == 429).await())
            .count();
    String export = store.enqueue(new NewTask("export", new JsonObject())).await();
    while (store.status(export).await().orElseThrow().state() != TaskStatus.State.SUCCEEDED) {
      Thread.onSpinWait();
    }
    stored.pause();
    for (int i = 0; i < 300; i++) {
      store.enqueue(new NewTask("echo", JsonObject.of("text", "x".repeat(MEGABYTE / 2)))).await();
    }
    stored.resume();
    ran.await();
    return answered
        + " answered "
        + store.status(export).await().orElseThrow().reason()
        + " "
        + (300 - ran.getCount())
        + " ran";
  }

  private Object largeResults() {
    AtomicInteger charges = new AtomicInteger();
    pool.register("charge", task -> "receipt " + charges.incrementAndGet())
        .register("export", task -> "x".repeat(MEGABYTE));
    Runnable chargeAll =
        () ->
            IntStream.range(0, 100)
                .forEach(
                    i ->
                        pool.submit(
                                "charge", new JsonObject(), new TaskOptions().setId("order-" + i))
                            .await());
    chargeAll.run();
    for (int i = 0; i < 3_000; i++) {
      vertx.eventBus().request("pool.submit", JsonObject.of("type", "export")).await();
    }
    chargeAll.run();
    return charges + " charges";
  }
}
