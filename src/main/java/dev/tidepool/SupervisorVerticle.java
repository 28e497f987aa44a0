package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.bus.BusEndpoint;
import dev.tidepool.pool.Pool;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.Vertx;
import org.jspecify.annotations.Nullable;

/**
 * Runs one pool: its bus addresses, the timer that grows and shrinks the workers, and {@code
 * pool.stats}. Deploy it with {@link PoolOptions} as its config, and reach the pool through {@link
 * ThreadPoolManager#find}. Undeploying it closes the pool.
 */
public final class SupervisorVerticle extends VerticleBase {
  private final @Nullable Context creator;
  private @Nullable ThreadPoolManager manager;

  /** A supervisor that makes its pool from the deployment's config. */
  public SupervisorVerticle() {
    creator = Vertx.currentContext();
  }

  private SupervisorVerticle(ThreadPoolManager prepared) {
    manager = prepared;
    creator = null;
  }

  /** Here, so that the manager names no class of Vert.x 5 and can say that it needs one. */
  static Future<?> deploy(ThreadPoolManager prepared, boolean joins) {
    return prepared.pool.supervision.deploy(new SupervisorVerticle(prepared), joins);
  }

  @Override
  public Future<?> start() {
    if (!context.isEventLoopContext()) {
      throw new IllegalArgumentException(
          "threadingModel must be EVENT_LOOP: the supervisor deploys its own workers");
    }
    manager =
        manager != null
            ? manager
            : new ThreadPoolManager(new Pool(vertx, new PoolOptions(config())), null);
    Pool pool = manager.pool;
    return pool.supervision.start(
        context, manager, creator, () -> BusEndpoint.join(pool), () -> BusEndpoint.listen(pool));
  }

  @Override
  public Future<?> stop() {
    return requireNonNull(manager).pool.supervision.stop();
  }
}
