package dev.tidepool;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.bus.BusEndpoint;
import dev.tidepool.verticle.Internals;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one pool: its bus addresses, the timer that grows and shrinks the workers, and {@code
 * pool.stats}. Deploy it with {@link PoolOptions} as its config, and reach the pool through {@link
 * ThreadPoolManager#find}. Undeploying it drains the pool.
 */
public final class SupervisorVerticle extends VerticleBase {
  private final @Nullable ThreadPoolManager prepared;
  private Supplier<Future<?>> stop = Future::succeededFuture;

  /** A supervisor that makes its pool from the deployment's config. */
  public SupervisorVerticle() {
    prepared = null;
  }

  SupervisorVerticle(ThreadPoolManager prepared) {
    this.prepared = prepared;
  }

  @Override
  public Future<?> start() {
    if (!context.isEventLoopContext()) {
      throw new IllegalArgumentException(
          "threadingModel must be EVENT_LOOP: the supervisor deploys its own workers");
    }
    ThreadPoolManager pool =
        prepared != null ? prepared : ThreadPoolManager.create(vertx, new PoolOptions(config()));
    PoolRegistry.claim(vertx, pool);
    // Draining before anything is undeployed keeps the verticles that tasks talk to alive.
    Runnable unhook = Internals.beforeVertxCloses(vertx, pool.runtime::close);
    stop =
        () ->
            pool.runtime
                .close()
                .onComplete(
                    drained -> {
                      unhook.run();
                      PoolRegistry.release(vertx, pool);
                      pool.stopped();
                    });
    pool.runtime.setHome(context);
    pool.startedAs(deploymentID());
    // In a cluster, other nodes take over at once. Alone, a 503 says more than no handler does.
    Future<Void> leaving =
        vertx.isClustered() ? pool.runtime.closing() : Promise.<Void>promise().future();
    return pool.preparation
        .get()
        .compose(
            ready ->
                Future.all(
                    pool.runtime.start(),
                    BusEndpoint.listen(vertx.eventBus(), pool.name(), pool.port(), leaving)))
        .recover(failure -> stop.get().transform(stopped -> Future.failedFuture(failure)));
  }

  @Override
  public Future<?> stop() {
    return stop.get();
  }
}
