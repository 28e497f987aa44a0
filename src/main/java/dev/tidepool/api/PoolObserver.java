package dev.tidepool.api;

/** Watches a pool, for metrics. Calls come on the pool's own threads and must be quick. */
public interface PoolObserver {
  /** An attempt has ended. Called on its worker's thread. */
  default void attempted(String type, long waitNanos, long runNanos) {}

  /** As {@code pool.stats}. The last has the state {@code CLOSED}. */
  default void stats(PoolStats stats) {}

  /** As {@code pool.events}: this many events of that name. */
  default void event(String name, long count) {}
}
