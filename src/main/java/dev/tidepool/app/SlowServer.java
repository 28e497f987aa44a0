package dev.tidepool.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;

/** A slow HTTP service on loopback, and a blocking client for it, as an old SDK would have. */
record SlowServer(int port) {
  /** It answers in so many milliseconds, and with more callers than its knee does less in all. */
  static Future<SlowServer> start(Vertx vertx, int millis, int knee) {
    AtomicInteger callers = new AtomicInteger();
    return vertx
        .createHttpServer()
        .requestHandler(
            request ->
                vertx.setTimer(
                    (long)
                        (millis
                            * Math.pow(
                                Math.max(1, (double) callers.incrementAndGet() / knee), 1.5)),
                    id -> {
                      callers.decrementAndGet();
                      request.response().end("ok");
                    }))
        .listen(0, "127.0.0.1")
        .map(server -> new SlowServer(server.actualPort()));
  }

  String call() throws IOException {
    HttpURLConnection connection =
        (HttpURLConnection)
            URI.create("http://127.0.0.1:" + port).toURL().openConnection(Proxy.NO_PROXY);
    try (InputStream body = connection.getInputStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }
}
