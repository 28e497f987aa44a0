package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a pool from taking the last threads that its process may have, since the JVM needs some to
 * handle SIGTERM. While the pool grows to a new size, this holds a few idle threads; when growth
 * ends or fails, it lets them go. Safe on any thread.
 */
final class Headroom {
  private static final int SPARE = 8;

  /** A process that cannot afford so many workers has no room to spare anyway. */
  private static final int ALWAYS_AFFORDABLE = 8;

  private static final long GROWTH_ENDED = MILLISECONDS.toNanos(200);

  private final String threadName;
  private int proven = ALWAYS_AFFORDABLE;
  private long grewAt;
  private @Nullable CountDownLatch held;

  Headroom(String pool) {
    threadName = pool + "-spare";
  }

  /** Throws, as starting a thread does, if there is no room to spare beside so many workers. */
  synchronized void beforeGrowthTo(int workers) {
    if (workers <= proven) {
      return;
    }
    grewAt = System.nanoTime();
    if (held == null) {
      CountDownLatch release = new CountDownLatch(1);
      held = release;
      for (int i = 0; i < SPARE; i++) {
        Thread spare = new Thread(() -> await(release), threadName);
        spare.setDaemon(true);
        spare.start();
      }
    }
    proven = workers;
  }

  /**
   * Other threads may have taken what was there, so from now on every size must be proven again.
   */
  synchronized void growthFailed() {
    proven = ALWAYS_AFFORDABLE;
    release();
  }

  synchronized void releaseIfGrowthEnded() {
    if (System.nanoTime() - grewAt >= GROWTH_ENDED) {
      release();
    }
  }

  synchronized void release() {
    if (held != null) {
      held.countDown();
      held = null;
    }
  }

  private static void await(CountDownLatch release) {
    try {
      release.await();
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
  }
}
