package dev.tidepool;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.bus.BusEndpoint;
import dev.tidepool.internal.PoolService;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one pool: its bus addresses, the timer that grows and shrinks the workers, and {@code
 * pool.stats}. Deploy it with {@link PoolOptions} as its config, and reach the pool through {@link
 * ThreadPoolManager#find}. Undeploying it closes the pool.
 */
public final class SupervisorVerticle extends VerticleBase {
  private final @Nullable ThreadPoolManager prepared;
  private final @Nullable Context creator;
  private Supplier<Future<?>> stop = Future::succeededFuture;

  /** A supervisor that makes its pool from the deployment's config. */
  public SupervisorVerticle() {
    prepared = null;
    creator = Vertx.currentContext();
  }

  SupervisorVerticle(ThreadPoolManager prepared) {
    this.prepared = prepared;
    creator = null;
  }

  @Override
  public Future<?> start() {
    if (!context.isEventLoopContext()) {
      throw new IllegalArgumentException(
          "threadingModel must be EVENT_LOOP: the supervisor deploys its own workers");
    }
    ThreadPoolManager pool =
        prepared != null
            ? prepared
            : new ThreadPoolManager(new PoolService(vertx, new PoolOptions(config())), null);
    PoolService service = pool.service();
    stop = service.supervision::stop;
    return service.supervision.start(
        context, pool, creator, draining -> BusEndpoint.listen(service, draining));
  }

  @Override
  public Future<?> stop() {
    return stop.get();
  }
}
