package dev.tidepool.web;

import static java.util.Objects.requireNonNull;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.PoolStats;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.BodyHandler;
import io.vertx.ext.web.handler.HttpException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Builds the HTTP API and the dashboard of some pools, to serve or to mount as a sub-router. */
public final class PoolRouter {
  private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist/";

  private final Access access;
  private final List<ThreadPoolManager> pools;
  private final Map<String, Runnable> actions = new LinkedHashMap<>();
  private @Nullable Supplier<String> scrape;

  /** There is no default {@link Access}, so that none is mounted unguarded by accident. */
  public PoolRouter(Access access, ThreadPoolManager... pools) {
    if (pools.length == 0) {
      throw new IllegalArgumentException("give at least one pool");
    }
    this.access = requireNonNull(access, "access");
    this.pools = List.of(pools);
  }

  /** Serves this Prometheus text at {@code /metrics}. */
  public PoolRouter metrics(Supplier<String> scrape) {
    this.scrape = scrape;
    return this;
  }

  /** Adds a button to the dashboard. The action runs on an event loop. */
  public PoolRouter action(String label, Runnable action) {
    actions.put(label, action);
    return this;
  }

  /** The pools' history is kept from this call on. */
  public Router build() {
    Router router = Router.router(pools.get(0).service().vertx);
    router.route().failureHandler(Responses::failure);
    router.route().handler(PoolRouter::harden);
    router.get("/health").handler(this::health);
    router.route().handler(access::guard);
    router.post().handler(new Bodies()::admit);
    router.post().handler(BodyHandler.create(false).setBodyLimit(Bodies.MAX_BYTES));

    router
        .get("/api/pools")
        .handler(
            context ->
                Responses.send(
                    context,
                    200,
                    JsonObject.of(
                        "pools",
                        pools.stream().map(pool -> pool.stats().toJson()).toList(),
                        "actions",
                        List.copyOf(actions.keySet()))));
    new PoolRoutes(pools).addTo(router);
    router.post("/api/actions/:label").handler(this::act);
    Supplier<String> metrics = scrape;
    if (metrics != null) {
      router
          .get("/metrics")
          .handler(
              context ->
                  context
                      .response()
                      .putHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                      .end(metrics.get()));
    }
    addFiles(router);
    router
        .route()
        .handler(
            context -> context.fail(new HttpException(404, "no such route; see openapi.yaml")));
    return router;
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

  private void health(RoutingContext context) {
    boolean up =
        pools.stream()
            .map(pool -> pool.service().totals().state())
            .allMatch(state -> state == PoolStats.State.RUNNING || state == PoolStats.State.PAUSED);
    Responses.send(context, up ? 200 : 503, JsonObject.of("status", up ? "UP" : "DOWN"));
  }

  private void act(RoutingContext context) {
    Runnable action = actions.get(context.pathParam("label"));
    if (action == null) {
      throw new HttpException(404, "unknown action; there are " + actions.keySet());
    }
    action.run();
    Responses.send(context, 202, new JsonObject());
  }

  private static void addFiles(Router router) {
    router
        .get()
        .handler(
            context -> {
              // The page's links are relative, so that it can be mounted anywhere.
              String path = context.request().path();
              if (!(context.normalizedPath() + "/").equals(context.mountPoint())) {
                context.next();
              } else {
                context.redirect("./" + path.substring(path.lastIndexOf('/') + 1) + "/");
              }
            });
    addFile(router, "/", "index.html", "text/html");
    addFile(router, "/dashboard.css", "dashboard.css", "text/css");
    for (String script : List.of("dashboard.js", "charts.js", "views.js")) {
      addFile(router, "/" + script, script, "text/javascript");
    }
    addFile(router, "/uplot.js", UPLOT + "uPlot.iife.min.js", "text/javascript");
    addFile(router, "/uplot.css", UPLOT + "uPlot.min.css", "text/css");
    addFile(router, "/openapi.yaml", "openapi.yaml", "application/yaml");
  }

  /**
   * Without the WebJar its two files are missing, and the page says so where the charts would be.
   */
  private static void addFile(Router router, String path, String resource, String type) {
    try (InputStream in = PoolRouter.class.getResourceAsStream(resource)) {
      if (in != null) {
        Buffer content = Buffer.buffer(in.readAllBytes());
        router
            .get(path)
            .handler(
                context ->
                    context
                        .response()
                        .putHeader("Content-Type", type + "; charset=utf-8")
                        .end(content));
      }
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}
