package dev.tidepool.adopt;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.util.Check;
import dev.tidepool.util.Log;
import dev.tidepool.util.Versions;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.internal.VertxBootstrap;
import io.vertx.core.spi.ExecutorServiceFactory;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * Puts Vert.x's default worker pool under Tidepool, if the system property {@code tidepool.adopt}
 * or the environment variable {@code TIDEPOOL_ADOPT} is {@code observe} or {@code limit}. Vert.x
 * finds this class by itself.
 */
public final class Adoption implements ExecutorServiceFactory {
  /** The name of the pool that stands for Vert.x's own. */
  public static final String POOL = "vertx";

  private boolean limits;

  /** Vert.x makes its default worker pool before any other. */
  private boolean takesNextPool;

  /** For Vert.x's service loader. */
  public Adoption() {}

  /**
   * The pool that has this Vert.x's blocking work, for metrics and the dashboard; empty without the
   * setting.
   */
  public static Optional<ThreadPoolManager> pool(Vertx vertx) {
    return VertxTasks.defaultExecutor(vertx) instanceof AdoptedExecutor adopted
        ? Optional.of(adopted.attach(vertx.getOrCreateContext()))
        : Optional.empty();
  }

  /** Null if it is off. */
  private static @Nullable String setting() {
    String given = System.getProperty("tidepool.adopt", System.getenv("TIDEPOOL_ADOPT"));
    String mode = given == null || given.isBlank() ? "off" : given.strip().toLowerCase(Locale.ROOT);
    Check.oneOf("tidepool.adopt (or TIDEPOOL_ADOPT)", mode, List.of("observe", "limit", "off"));
    return mode.equals("off") ? null : mode;
  }

  @Override
  public void init(VertxBootstrap vertx) {
    String mode = setting();
    if (mode == null) {
      return;
    } else if (vertx.executorServiceFactory() != null) {
      throw new IllegalStateException(
          "tidepool.adopt cannot work here, since "
              + vertx.executorServiceFactory().getClass().getName()
              + " already makes Vert.x's worker pools");
    }
    VertxTasks.requireReadable();
    limits = mode.equals("limit");
    takesNextPool = true;
    vertx.executorServiceFactory(this);
  }

  @Override
  public ExecutorService createExecutor(ThreadFactory threads, Integer concurrency, Integer size) {
    ExecutorService own = INSTANCE.createExecutor(threads, concurrency, size);
    if (!takesNextPool) {
      // Vert.x 4 comes here without having called init.
      Optional.ofNullable(setting()).ifPresent(mode -> Versions.requireVertx5());
      return own;
    }
    takesNextPool = false;
    boolean sized = size != VertxOptions.DEFAULT_WORKER_POOL_SIZE;
    if (limits && sized) {
      Log.warn("tidepool.adopt=limit only observes, since workerPoolSize is set to " + size, null);
    }
    return new AdoptedExecutor(own, size, limits && !sized ? threads : null);
  }
}
