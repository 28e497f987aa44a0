package dev.tidepool.web;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.pool.Pool;
import io.vertx.core.Handler;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.healthchecks.Status;

/** The check behind {@code /health}, for vertx-health-check. */
public final class PoolHealth {
  private PoolHealth() {}

  /**
   * Fails, with a {@code reason}, while the pool is not started, drains or cannot use its store.
   */
  public static Handler<Promise<Status>> ready(ThreadPoolManager pool) {
    return status ->
        status.complete(
            Pool.of(pool)
                .whyNotReady()
                .map(why -> Status.KO(JsonObject.of("reason", why)))
                .orElseGet(Status::OK));
  }
}
