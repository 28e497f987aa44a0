package dev.tidepool.app;

import io.vertx.core.Vertx;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServer;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Closes HTTP/1 connections on which no request is under way for a while. Vert.x's own idle timeout
 * would also cut off a client that waits for a long task.
 */
final class IdleConnections {
  private final Vertx vertx;
  private final long idleMs;
  private final Map<HttpConnection, Long> timers = new ConcurrentHashMap<>();

  IdleConnections(Vertx vertx, long idleMs) {
    this.vertx = vertx;
    this.idleMs = idleMs;
  }

  HttpServer serve(HttpServer server, Router routes) {
    Router root = Router.router(vertx);
    root.route().handler(this::whileBusy);
    root.route("/*").subRouter(routes);
    return server
        .connectionHandler(
            connection -> startTimer(connection.closeHandler(closed -> stopTimer(connection))))
        .requestHandler(root);
  }

  private void whileBusy(RoutingContext context) {
    HttpConnection connection = context.request().connection();
    stopTimer(connection);
    context.addEndHandler(
        ended -> {
          if (ended.succeeded()) {
            startTimer(connection);
          }
        });
    context.next();
  }

  private void startTimer(HttpConnection connection) {
    stopTimer(connection);
    timers.put(
        connection,
        vertx.setTimer(
            idleMs,
            id -> {
              timers.remove(connection);
              connection.close();
            }));
  }

  private void stopTimer(HttpConnection connection) {
    Optional.ofNullable(timers.remove(connection)).ifPresent(vertx::cancelTimer);
  }
}
