package dev.tidepool.verticle;

import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolStats;
import dev.tidepool.util.Log;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** All observers of a pool as one, which does not let their exceptions into the pool. */
public final class Observers implements PoolObserver {

  private final CopyOnWriteArrayList<PoolObserver> observers = new CopyOnWriteArrayList<>();

  /** Returns what removes it. */
  public Runnable add(PoolObserver observer) {
    observers.add(observer);
    return () -> observers.remove(observer);
  }

  @Override
  public void attempted(String type, long waitNanos, long runNanos) {
    if (!observers.isEmpty()) {
      tell(observer -> observer.attempted(type, waitNanos, runNanos));
    }
  }

  @Override
  public void stats(PoolStats stats) {
    tell(observer -> observer.stats(stats));
  }

  @Override
  public void event(String name, long count) {
    tell(observer -> observer.event(name, count));
  }

  private void tell(Consumer<PoolObserver> news) {
    for (PoolObserver observer : observers) {
      try {
        news.accept(observer);
      } catch (Throwable failure) {
        observers.remove(observer);
        Log.error("An observer threw, and is removed", failure);
      }
    }
  }
}
