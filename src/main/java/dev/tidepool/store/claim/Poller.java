package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Database;

/**
 * Decides when to look for other nodes' tasks: often after a sign of life, and then ever less so.
 * Owned by the pool's context.
 */
public final class Poller {
  private static final long QUICK_MS = 20;

  /**
   * Twice the time for which a session that has notified stays quiet: see {@code tidepool_wake}.
   */
  private static final long ALERT_MS = 200;

  private final Pool pool;
  private final Database database;
  private final Runnable look;

  private long alertedAt = System.nanoTime();
  private long lookedForAlertAt = alertedAt - QUICK_MS * 1_000_000;
  private Runnable cancelTimer = () -> {};

  public Poller(Pool pool, Database database, Runnable look) {
    this.pool = pool;
    this.database = database;
    this.look = look;
  }

  /** Tasks were committed, or are about to be. In a stream of such news, the timer is enough. */
  public void expectTasks() {
    alertedAt = System.nanoTime();
    if (millisSince(lookedForAlertAt) >= QUICK_MS) {
      lookedForAlertAt = alertedAt;
      cancelTimer.run();
      poll();
    }
  }

  private void poll() {
    if (!pool.scheduler.isDraining()) {
      long pauseMs =
          database.needsPolling()
              ? QUICK_MS
              : Math.max(QUICK_MS, millisSince(alertedAt) - ALERT_MS);
      cancelTimer =
          pool.home.after(Math.min(pool.options.getPollIntervalMs(), pauseMs), this::poll);
      look.run();
    }
  }

  private static long millisSince(long nanoTime) {
    return NANOSECONDS.toMillis(System.nanoTime() - nanoTime);
  }
}
