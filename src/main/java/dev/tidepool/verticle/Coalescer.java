package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Passes the first item on at once, and then at most one a second: the latest, with how many it
 * stands for. Any thread may offer; items leave on the supervisor's context.
 */
final class Coalescer<T> {
  private static final long WINDOW = SECONDS.toNanos(1);

  private final PoolRuntime pool;
  private final BiConsumer<T, Long> sink;

  // Owned by this object's monitor.
  private boolean windowOpen;
  private long openedAt;
  private @Nullable T latest;
  private long count;

  Coalescer(PoolRuntime pool, BiConsumer<T, Long> sink) {
    this.pool = pool;
    this.sink = sink;
  }

  void offer(T item) {
    synchronized (this) {
      // An Error may have cost an open window its timer.
      if (windowOpen && System.nanoTime() - openedAt < 10 * WINDOW) {
        latest = item;
        count++;
        return;
      }
      windowOpen = true;
      openedAt = System.nanoTime();
    }
    pool.atHome(
        () -> {
          Internals.schedule(pool.home(), WINDOW, this::endWindow);
          sink.accept(item, 1L);
        });
  }

  private void endWindow() {
    synchronized (this) {
      windowOpen = latest != null;
      openedAt = System.nanoTime();
      if (!windowOpen) {
        return;
      }
    }
    Internals.schedule(pool.home(), WINDOW, this::endWindow);
    flush();
  }

  void flush() {
    T item;
    long items;
    synchronized (this) {
      item = latest;
      items = count;
      latest = null;
      count = 0;
    }
    if (item != null) {
      sink.accept(item, items);
    }
  }
}
