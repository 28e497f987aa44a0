package dev.tidepool.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.adopt.Adoption;
import dev.tidepool.api.PoolStats;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.util.Map;

/** Makes a Vert.x under one value of the setting, and reads its pool. */
final class Adopted {
  private Adopted() {}

  static Vertx vertx(String setting, VertxOptions options) {
    System.setProperty("tidepool.adopt", setting);
    try {
      return Vertx.vertx(options);
    } finally {
      System.clearProperty("tidepool.adopt");
    }
  }

  /** A future completes just before its task is counted. */
  static PoolStats.Type awaitType(Vertx vertx, String name, long succeeded) {
    return awaitType(Adoption.pool(vertx).orElseThrow(), name, succeeded);
  }

  static PoolStats.Type awaitType(ThreadPoolManager pool, String name, long succeeded) {
    while (true) {
      Map<String, PoolStats.Type> types = pool.stats().types();
      if (types.containsKey(name) && types.get(name).succeeded() >= succeeded) {
        return types.get(name);
      }
      assertThat(Thread.currentThread().isInterrupted()).as("%s in %s", name, types).isFalse();
      Thread.onSpinWait();
    }
  }
}
