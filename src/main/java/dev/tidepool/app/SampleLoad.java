package dev.tidepool.app;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskSource;
import dev.tidepool.util.Check;
import dev.tidepool.web.PoolRouter;
import java.security.MessageDigest;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The task types and dashboard buttons of {@code serve --demo}. */
final class SampleLoad {
  private static final int KNEE = 24;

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
            "Contended downstream", pool -> feed(pool, "contended", 30, this::callContended));
  }

  private void callContended() throws InterruptedException {
    try {
      Thread.sleep(
          (long) (40 * Math.pow(Math.max(1, (double) callers.incrementAndGet() / KNEE), 1.5)));
    } finally {
      callers.decrementAndGet();
    }
  }

  private void feed(ThreadPoolManager pool, String type, int seconds, ITask task) {
    int press = presses.incrementAndGet();
    long end = System.nanoTime() + SECONDS.toNanos(seconds);
    pool.load(
        type,
        new TaskSource<ITask>() {
          @Override
          public List<ITask> load(int max) {
            return isExhausted() ? List.of() : Collections.nCopies(max, task);
          }

          @Override
          public boolean isExhausted() {
            return presses.get() != press || System.nanoTime() - end > 0;
          }
        });
  }
}
