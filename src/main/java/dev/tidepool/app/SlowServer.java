package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.concurrent.ThreadLocalRandom;

/** A slow HTTP service on loopback, and a blocking client for it, as an old SDK would have. */
record SlowServer(int port) {
  static Future<SlowServer> start(Vertx vertx) {
    return vertx
        .createHttpServer()
        .requestHandler(
            request ->
                vertx.setTimer(
                    ThreadLocalRandom.current().nextInt(150, 250),
                    id -> request.response().end("ok")))
        .listen(0, "127.0.0.1")
        .map(server -> new SlowServer(server.actualPort()));
  }

  /** Blocks for about 200 ms. */
  String fetch(String path) throws IOException {
    HttpURLConnection connection =
        (HttpURLConnection)
            URI.create("http://127.0.0.1:" + port + path).toURL().openConnection(Proxy.NO_PROXY);
    try (InputStream body = connection.getInputStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }
}
