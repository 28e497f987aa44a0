package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.util.concurrent.Semaphore;

/**
 * A slow HTTP service on loopback, and a blocking client for it with a pool of connections, as an
 * old SDK would have.
 */
record SlowServer(int port, Semaphore connections) {
  static Future<SlowServer> start(Vertx vertx, int millis, int connections) {
    return vertx
        .createHttpServer()
        .requestHandler(
            request ->
                vertx.setTimer(
                    millis * Long.parseLong(request.path().substring(1)),
                    id -> request.response().end("ok")))
        .listen(0, "127.0.0.1")
        .map(server -> new SlowServer(server.actualPort(), new Semaphore(connections, true)));
  }

  /** A call that takes so many times the server's usual time. */
  String call(int times) throws IOException, InterruptedException {
    URI address = URI.create("http://127.0.0.1:" + port + "/" + times);
    connections.acquire();
    try (InputStream body = address.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      return new String(body.readAllBytes(), UTF_8);
    } finally {
      connections.release();
    }
  }
}
