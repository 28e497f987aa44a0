package dev.tidepool.app;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.util.Check;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Vertx;
import java.security.MessageDigest;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The task types and dashboard buttons of {@code serve --demo}. */
final class SampleLoad {
  private static final int KNEE = 24;

  private final Semaphore connections = new Semaphore(10, true);
  private final AtomicInteger callers = new AtomicInteger();

  /** Counts the presses, so that a new load ends the one before it. */
  private final AtomicInteger presses = new AtomicInteger();

  static @Nullable Object sleep(TaskContext task) throws InterruptedException {
    long ms = Check.millis("payload.ms", task.payload().getValue("ms"), 0);
    Thread.sleep(ms);
    return ms;
  }

  void addButtons(PoolRouter router) {
    byte[] megabyte = new byte[1 << 20];
    router
        .poolAction("Burst", pool -> feed(pool, "burst", 4, () -> Thread.sleep(100)))
        .poolAction(
            "CPU work",
            pool ->
                feed(pool, "cpu", 15, () -> MessageDigest.getInstance("SHA-256").digest(megabyte)))
        .poolAction(
            "Contended downstream", pool -> feed(pool, "contended", 30, this::callContended))
        .poolAction("Shared database", this::shareDatabase);
  }

  /** Requests arrive at a steady rate, while a batch takes whatever they leave. */
  private void shareDatabase(ThreadPoolManager pool) {
    List.of("orders", "export")
        .forEach(type -> pool.register(type, new TypeOptions().setDownstream("db")));
    BooleanSupplier isOver = feed(pool, "export", 30, () -> query(200));
    TaskOptions withinASecond = new TaskOptions().setDeadlineMs(1_000);
    Vertx vertx = requireNonNull(Vertx.currentContext()).owner();
    vertx.setPeriodic(
        8,
        timer -> {
          if (isOver.getAsBoolean() || pool.isDraining()) {
            vertx.cancelTimer(timer);
          } else {
            pool.submit("orders", () -> query(20), withinASecond);
          }
        });
  }

  private void query(long ms) throws InterruptedException {
    connections.acquire();
    try {
      Thread.sleep(ms);
    } finally {
      connections.release();
    }
  }

  private void callContended() throws InterruptedException {
    try {
      Thread.sleep(
          (long) (40 * Math.pow(Math.max(1, (double) callers.incrementAndGet() / KNEE), 1.5)));
    } finally {
      callers.decrementAndGet();
    }
  }

  /** Returns whether the load is over, by its time or by another press. */
  private BooleanSupplier feed(ThreadPoolManager pool, String type, int seconds, ITask task) {
    int press = presses.incrementAndGet();
    long end = System.nanoTime() + SECONDS.toNanos(seconds);
    BooleanSupplier isOver = () -> presses.get() != press || System.nanoTime() - end > 0;
    pool.load(
        type,
        new TaskSource<ITask>() {
          @Override
          public List<ITask> load(int max) {
            return isExhausted() ? List.of() : Collections.nCopies(max, task);
          }

          @Override
          public boolean isExhausted() {
            return isOver.getAsBoolean();
          }
        });
    return isOver;
  }
}
