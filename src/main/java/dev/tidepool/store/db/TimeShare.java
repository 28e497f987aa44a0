package dev.tidepool.store.db;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.vertx.core.Future;
import java.util.function.Supplier;

/** Keeps a statement whose cost grows with the table to a share of the time. */
public final class TimeShare {
  private final int parts;
  private final long free;
  private long dueAt = System.nanoTime();

  /**
   * With 10 parts, the statement takes at most a tenth of the time. The first {@code freeMs} of
   * each run do not count.
   */
  public TimeShare(int parts, long freeMs) {
    this.parts = parts;
    free = MILLISECONDS.toNanos(freeMs);
  }

  public boolean isDue() {
    return System.nanoTime() - dueAt >= 0;
  }

  public long millisUntilDue() {
    return isDue() ? 0 : 1 + NANOSECONDS.toMillis(dueAt - System.nanoTime());
  }

  public <T> Future<?> timeIfDue(Supplier<Future<T>> run) {
    return isDue() ? time(run) : Future.succeededFuture();
  }

  /** A run that fails is not held against it, or an outage would outlast itself. */
  public <T> Future<T> time(Supplier<Future<T>> run) {
    long start = System.nanoTime();
    return run.get()
        .andThen(
            done -> {
              long now = System.nanoTime();
              dueAt = now + (done.failed() ? 0 : (parts - 1) * Math.max(0, now - start - free));
            });
  }
}
