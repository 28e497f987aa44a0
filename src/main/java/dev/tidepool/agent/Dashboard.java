package dev.tidepool.agent;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.util.Log;
import dev.tidepool.web.Access;
import dev.tidepool.web.PoolRouter;
import io.vertx.core.Vertx;
import org.jspecify.annotations.Nullable;

/**
 * The dashboard of the adopted pools. If it cannot be served, the application runs all the same.
 */
final class Dashboard {
  private static final String HOST = "127.0.0.1";

  private final PoolRouter router;

  private Dashboard(PoolRouter router) {
    this.router = router;
  }

  /** Null without vertx-web. */
  static @Nullable Dashboard open(ThreadPoolManager first, Vertx vertx, int port) {
    try {
      PoolRouter router = new PoolRouter(Access.loopbackOnly(), first);
      vertx
          .createHttpServer()
          .requestHandler(router.build())
          .listen(port, HOST)
          .onComplete(
              server ->
                  Log.info(
                      "tidepool: the dashboard is at http://"
                          + HOST
                          + ":"
                          + server.actualPort()
                          + "/"),
              failure ->
                  Log.warn(
                      "tidepool: there is no dashboard on port " + port + ": " + failure, null));
      return new Dashboard(router);
    } catch (NoClassDefFoundError missing) {
      Log.warn(
          "tidepool: the dashboard needs vertx-web, and this application lacks "
              + missing.getMessage(),
          null);
      return null;
    }
  }

  void add(ThreadPoolManager pool) {
    router.add(pool);
  }

  void remove(ThreadPoolManager pool) {
    router.remove(pool);
  }
}
