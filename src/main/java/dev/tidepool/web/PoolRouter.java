package dev.tidepool.web;

import static java.util.Objects.requireNonNull;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.pool.Pool;
import dev.tidepool.util.Check;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Builds the HTTP API and the dashboard of some pools, to serve or to mount as a sub-router. */
public final class PoolRouter {

  private final Access access;
  private final List<ThreadPoolManager> pools;
  private final Map<String, Consumer<ThreadPoolManager>> actions = new LinkedHashMap<>();
  private final List<PoolRoutes> built = new ArrayList<>();
  private @Nullable Supplier<String> scrape;

  /** How long a body may send nothing. */
  long stallMs = 10_000;

  /** There is no default {@link Access}, so that none is mounted unguarded by accident. */
  public PoolRouter(Access access, ThreadPoolManager... pools) {
    if (pools.length == 0) {
      throw new IllegalArgumentException("give at least one pool");
    }
    this.access = requireNonNull(access, "access");
    this.pools = new CopyOnWriteArrayList<>(List.of(pools));
  }

  /** Serves one more pool, also in the routers that have been built. */
  public synchronized PoolRouter add(ThreadPoolManager pool) {
    built.forEach(routes -> routes.add(pool));
    pools.add(pool);
    return this;
  }

  /** Stops serving a pool that was {@linkplain #add added}. */
  public synchronized PoolRouter remove(ThreadPoolManager pool) {
    if (pools.lastIndexOf(pool) > 0 && pools.remove(pool)) {
      built.forEach(routes -> routes.remove(pool));
    }
    return this;
  }

  /** Serves this Prometheus text at {@code /metrics}. */
  public PoolRouter metrics(Supplier<String> scrape) {
    this.scrape = scrape;
    return this;
  }

  /** Adds a button to the dashboard. The action runs on an event loop. */
  public PoolRouter action(String label, Runnable action) {
    return poolAction(label, pool -> action.run());
  }

  /** The same for an action on the pool that the dashboard shows. */
  public PoolRouter poolAction(String label, Consumer<ThreadPoolManager> action) {
    actions.put(label, action);
    return this;
  }

  /** The pools' history is kept from this call on. */
  public synchronized Router build() {
    Router router = Router.router(Pool.of(pools.get(0)).vertx);
    router.route().failureHandler(Responses::failure);
    router.route().handler(PoolRouter::harden);
    Routes.get(router, "/health").handler(this::health);
    Routes.get(router, "/health/live")
        .handler(context -> Responses.send(context, 200, JsonObject.of("status", "UP")));
    router.route().handler(access::guard);
    router.route().handler(context -> Routes.requireKnown(router, context));
    router.post().handler(new Bodies(stallMs)::read);
    Routes.get(router, "/api/pools").handler(this::listPools);
    PoolRoutes routes = new PoolRoutes();
    pools.forEach(routes::add);
    routes.addTo(router);
    built.add(routes);
    router.post("/api/actions/:label").handler(this::act);
    Supplier<String> metrics = scrape;
    if (metrics != null) {
      Routes.get(router, "/metrics")
          .handler(
              context ->
                  context
                      .response()
                      .putHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                      .end(metrics.get()));
    }
    Page.addTo(router);
    return router;
  }

  private void listPools(RoutingContext context) {
    boolean namesOnly = context.queryParam("stats").contains("false");
    List<JsonObject> all =
        pools.stream()
            .map(pool -> namesOnly ? JsonObject.of("pool", pool.name()) : pool.stats().toJson())
            .toList();
    Responses.send(
        context, 200, JsonObject.of("pools", all, "actions", List.copyOf(actions.keySet())));
  }

  private static void harden(RoutingContext context) {
    context
        .response()
        .putHeader(
            "Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
        .putHeader("X-Content-Type-Options", "nosniff")
        .putHeader("Cache-Control", "no-store");
    context.next();
  }

  /** It is open to all, so it does not say why. */
  private void health(RoutingContext context) {
    boolean up = pools.stream().allMatch(pool -> Pool.of(pool).whyNotReady().isEmpty());
    Responses.send(context, up ? 200 : 503, JsonObject.of("status", up ? "UP" : "DOWN"));
  }

  private void act(RoutingContext context) {
    Consumer<ThreadPoolManager> action = actions.get(context.pathParam("label"));
    if (action == null) {
      throw new HttpException(404, "unknown action; there are " + actions.keySet());
    }
    String name = context.queryParam("pool").stream().findFirst().orElse(pools.get(0).name());
    action.accept(
        pools.stream()
            .filter(pool -> pool.name().equals(name))
            .findAny()
            .orElseThrow(() -> new HttpException(404, "unknown pool " + Check.show(name))));
    Responses.send(context, 202, new JsonObject());
  }
}
