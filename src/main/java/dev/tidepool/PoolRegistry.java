package dev.tidepool;

import io.vertx.core.Vertx;
import io.vertx.core.shareddata.LocalMap;
import io.vertx.core.shareddata.Shareable;
import java.util.Optional;

/** The running pools of one Vert.x, by name. */
final class PoolRegistry {
  private record Entry(ThreadPoolManager pool) implements Shareable {}

  private PoolRegistry() {}

  static void claim(Vertx vertx, ThreadPoolManager pool) {
    if (pools(vertx).putIfAbsent(pool.name(), new Entry(pool)) != null) {
      throw new IllegalStateException(
          "a pool named "
              + pool.name()
              + " is already running; share it through ThreadPoolManager.find, or give this one another name");
    }
  }

  static void release(Vertx vertx, ThreadPoolManager pool) {
    pools(vertx).remove(pool.name(), new Entry(pool));
  }

  static Optional<ThreadPoolManager> find(Vertx vertx, String name) {
    return Optional.ofNullable(pools(vertx).get(name)).map(Entry::pool);
  }

  private static LocalMap<String, Entry> pools(Vertx vertx) {
    return vertx.sharedData().getLocalMap("dev.tidepool.pools");
  }
}
