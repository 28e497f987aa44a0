package dev.tidepool.bench;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolOptions;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/**
 * The pools that are compared. The elastic ones share a ceiling and otherwise keep their defaults.
 */
final class Pools {
  static final int CEILING = 256;

  private Pools() {}

  /** A number is a JDK pool of that fixed size. */
  static Executor start(String name) throws Exception {
    switch (name) {
      case "tidepool" -> {
        return ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions().setMaxWorkers(CEILING))
            .await()
            .executor();
      }
      case "tidepool-virtual" -> {
        return ThreadPoolManager.deploy(
                Vertx.vertx(), new PoolOptions().setVirtualThreads(true).setMaxWorkers(20_000))
            .await()
            .executor();
      }
      case "virtual" -> {
        return (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
      }
      case "vertx" -> {
        Context context = Vertx.vertx().getOrCreateContext();
        return task -> context.executeBlocking(Executors.callable(task), false);
      }
      case "jetty" -> {
        QueuedThreadPool jetty = new QueuedThreadPool(CEILING);
        jetty.start();
        return jetty;
      }
      default -> {
        ThreadPoolExecutor fixed =
            (ThreadPoolExecutor) Executors.newFixedThreadPool(Integer.parseInt(name));
        fixed.prestartAllCoreThreads();
        return fixed;
      }
    }
  }
}
