package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Passes the first item on at once, and then at most one a second: the latest, with how many it
 * stands for. Any thread may offer; items leave on the supervisor's context.
 */
final class Coalescer<T> {
  private static final long WINDOW_MS = 1_000;

  private final Home home;
  private final BiConsumer<T, Long> sink;

  // Owned by this object's monitor.
  private boolean windowOpen;
  private long openedAt;
  private @Nullable T latest;
  private long count;

  Coalescer(Home home, BiConsumer<T, Long> sink) {
    this.home = home;
    this.sink = sink;
  }

  void offer(T item) {
    synchronized (this) {
      // An Error may have cost an open window its timer.
      if (windowOpen && System.nanoTime() - openedAt < MILLISECONDS.toNanos(10 * WINDOW_MS)) {
        latest = item;
        count++;
        return;
      }
      windowOpen = true;
      openedAt = System.nanoTime();
      latest = item;
    }
    home.run(
        () -> {
          home.after(WINDOW_MS, this::endWindow);
          sink.accept(item, 1L);
        });
  }

  /** Counts one more like the latest. */
  synchronized void repeat() {
    count++;
  }

  private void endWindow() {
    synchronized (this) {
      windowOpen = count > 0;
      latest = windowOpen ? latest : null;
      openedAt = System.nanoTime();
      if (!windowOpen) {
        return;
      }
    }
    home.after(WINDOW_MS, this::endWindow);
    flush();
  }

  void flush() {
    T item;
    long items;
    synchronized (this) {
      item = latest;
      items = count;
      count = 0;
    }
    if (item != null && items > 0) {
      sink.accept(item, items);
    }
  }
}
